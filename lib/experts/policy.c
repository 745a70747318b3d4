#include "experts/policy.h"

#include <assert.h>
#include <string.h>

const lam_rule *const lam_rules[LAM_POLICIES] = { &lam_lru, &lam_wtinylfu, &lam_adaptive };

/* One layer. Few layers change between two evictions, so each remembers its weakest. */
struct lam_ranking {
	double *worth;
	uint32_t weakest;
	bool stale;
};

lam_policy *lam_policy_start(lam_arena *arena, const lam_rule *rule, size_t layers, size_t experts,
			     size_t slots)
{
	size_t keys = layers * experts;
	lam_policy *p = lam_arena_alloc(arena, 1, sizeof *p);
	*p = (lam_policy){ arena, rule, (uint32_t)layers, (uint32_t)experts,
			   (uint32_t)LAM_MIN(slots, keys) };
	p->key_in = lam_arena_alloc(arena, keys, sizeof *p->key_in);
	p->slot_of = lam_arena_alloc(arena, keys, sizeof *p->slot_of);
	memset(p->slot_of, 0xff, keys * sizeof *p->slot_of);
	p->is_pinned = lam_arena_alloc(arena, keys, sizeof *p->is_pinned);
	p->ranking = lam_arena_alloc(arena, layers, sizeof *p->ranking);
	double *worth = lam_arena_alloc(arena, keys, sizeof *worth);
	for (size_t layer = 0; layer < layers; layer++)
		p->ranking[layer] = (struct lam_ranking){ worth + layer * experts, LAM_NONE };
	p->state = rule->start(p);
	return p;
}

void lam_policy_observe(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	if (p->rule->observe)
		p->rule->observe(p, layer, experts, count);
}

static uint32_t vacate(lam_policy *p)
{
	uint32_t victim = p->rule->evict(p), slot = p->slot_of[victim];
	assert(lam_policy_idle(p, victim));
	p->slot_of[victim] = LAM_NONE;
	p->ranking[victim / p->experts].stale = true;
	return slot;
}

void lam_policy_resize(lam_policy *p, size_t slots)
{
	p->slots = (uint32_t)LAM_MIN(slots, lam_policy_keys(p));
	if (p->rule->resize)
		p->rule->resize(p);
	while (p->filled > p->slots) {
		uint32_t slot = vacate(p), last = p->key_in[--p->filled];
		if (slot == p->filled)
			continue;
		p->key_in[slot] = last;
		p->slot_of[last] = slot;
	}
}

static void pin(lam_policy *p, uint32_t key)
{
	assert(!p->is_pinned[key] && p->pinned < p->slots);
	if (!lam_policy_holds(p, key)) {
		p->slot_of[key] = p->filled < p->slots ? p->filled++ : vacate(p);
		p->key_in[p->slot_of[key]] = key;
	}
	p->is_pinned[key] = true;
	p->pinned++;
	p->ranking[key / p->experts].stale = true;
	if (p->rule->touch)
		p->rule->touch(p, key);
}

size_t lam_policy_pin(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	if (p->rule->expect)
		p->rule->expect(p, layer, experts, count);
	uint32_t first = layer * p->experts, before = p->pinned;
	for (size_t i = 0; i < count; i++)
		if (lam_policy_holds(p, first + experts[i]))
			pin(p, first + experts[i]);
	size_t hits = p->pinned - before;
	for (size_t i = 0; i < count; i++)
		if (!lam_policy_holds(p, first + experts[i]))
			pin(p, first + experts[i]);
	return hits;
}

void lam_policy_unpin(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		p->is_pinned[layer * p->experts + experts[i]] = false;
	p->pinned -= (uint32_t)count;
	p->ranking[layer].stale = true;
}

double *lam_policy_worth(lam_policy *p, uint32_t layer)
{
	p->ranking[layer].stale = true;
	return p->ranking[layer].worth;
}

uint32_t lam_policy_weakest(lam_policy *p, uint32_t layer, double *worth)
{
	struct lam_ranking *r = &p->ranking[layer];
	uint32_t first = layer * p->experts;
	if (r->stale) {
		r->stale = false;
		r->weakest = LAM_NONE;
		for (uint32_t e = 0; e < p->experts; e++)
			if (lam_policy_idle(p, first + e) &&
			    (r->weakest == LAM_NONE || r->worth[e] < r->worth[r->weakest]))
				r->weakest = e;
	}
	if (r->weakest == LAM_NONE)
		return LAM_NONE;
	*worth = r->worth[r->weakest];
	return first + r->weakest;
}
