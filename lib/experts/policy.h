/* policy.h: which experts keep a slot. A policy holds no data, so the same code serves a running
 * model and the replay of a trace.
 *
 * The slots are shared by all layers and start empty. An expert is known by its key, which is
 * layer * experts + expert. It is pinned while in use, and a pinned expert keeps its slot. */
#pragma once

#include "base/mem.h"

#define LAM_POLICY_NAMES "lru|wtinylfu|adaptive"
typedef enum { LAM_LRU, LAM_WTINYLFU, LAM_ADAPTIVE, LAM_POLICIES } lam_policy_id;

enum { LAM_MAX_EXPERTS = 1024 }; /* in a layer */
#define LAM_NONE UINT32_MAX	 /* no key, or no slot */

typedef struct lam_policy lam_policy;

typedef void lam_notice(lam_policy *policy, uint32_t layer, const uint32_t *experts, size_t count);

/* A rule says which expert gives way. */
typedef struct {
	const char *name;
	void *(*start)(lam_policy *policy); /* returns its state */
	/* Forgets and returns an idle expert, of which there is at least one. */
	uint32_t (*evict)(lam_policy *policy);
	/* The rest are optional. */
	lam_notice *observe;				 /* one token chose these */
	lam_notice *expect;				 /* these are about to be pinned */
	void (*touch)(lam_policy *policy, uint32_t key); /* this one has just been pinned */
	void (*resize)(lam_policy *policy);		 /* `slots` has just changed */
} lam_rule;

extern const lam_rule lam_lru, lam_wtinylfu, lam_forecast, lam_adaptive;
extern const lam_rule *const lam_rules[LAM_POLICIES];

struct lam_policy {
	lam_arena *arena;
	const lam_rule *rule;
	uint32_t layers, experts, slots;
	uint32_t filled, pinned;      /* slots */
	uint32_t *key_in;	      /* by slot */
	uint32_t *slot_of;	      /* by key */
	bool *is_pinned;	      /* by key */
	uint32_t *evicted, evictions; /* the keys that gave way in the last lam_policy_pin */
	struct lam_ranking *ranking;  /* ranking.h */
	void *state;
};

/* There is at least one slot, and no more are made than there are keys. */
lam_policy *lam_policy_start(lam_arena *arena, const lam_rule *rule, size_t layers, size_t experts,
			     size_t slots);

/* Takes a policy with nothing pinned. Those that keep a slot may be given another. */
void lam_policy_resize(lam_policy *policy, size_t slots);

static inline size_t lam_policy_keys(const lam_policy *policy)
{
	return (size_t)policy->layers * policy->experts;
}

static inline bool lam_policy_holds(const lam_policy *policy, uint32_t key)
{
	return policy->slot_of[key] != LAM_NONE;
}

/* Whether the expert could be evicted. */
static inline bool lam_policy_idle(const lam_policy *policy, uint32_t key)
{
	return lam_policy_holds(policy, key) && !policy->is_pinned[key];
}

/* Tells the policy of one token's choice, before those experts are pinned. */
void lam_policy_observe(lam_policy *policy, uint32_t layer, const uint32_t *experts, size_t count);

/* Pins experts that are not yet pinned, no more than there are unpinned slots: first those that
 * have a slot, whose number it returns, and then the others in order, which each get one. */
size_t lam_policy_pin(lam_policy *policy, uint32_t layer, const uint32_t *experts, size_t count);
void lam_policy_unpin(lam_policy *policy, uint32_t layer, const uint32_t *experts, size_t count);
