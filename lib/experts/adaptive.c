/* adaptive.c: the rule that follows whichever of the others has lately done best.
 *
 * The forecast leads on most real routes, but no rule does on all: a text that goes round in a
 * loop defeats it. Policies hold no data, so it is cheap to run all three side by side. An expert
 * gives way here if the leader does not hold it. */
#include "experts/policy.h"

enum { RIVALS = 3, HORIZON = 32 /* tokens */ };

typedef struct {
	lam_policy *rivals[RIVALS];
	double hits[RIVALS]; /* fading over the horizon */
	int leader;
	uint32_t hand; /* the slot that was last looked at */
} state;

static void *start(lam_policy *p)
{
	const lam_rule *rules[RIVALS] = { &lam_forecast, &lam_lru, &lam_wtinylfu };
	state *s = lam_arena_alloc(p->arena, 1, sizeof *s);
	for (int r = 0; r < RIVALS; r++)
		s->rivals[r] =
			lam_policy_start(p->arena, rules[r], p->layers, p->experts, p->slots);
	return s;
}

static void observe(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	const state *s = p->state;
	for (int r = 0; r < RIVALS; r++)
		lam_policy_observe(s->rivals[r], layer, experts, count);
}

static void expect(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	state *s = p->state;
	for (int r = 0; r < RIVALS; r++) {
		s->hits[r] *= 1 - 1.0 / (HORIZON * p->layers);
		s->hits[r] += (double)lam_policy_pin(s->rivals[r], layer, experts, count);
		lam_policy_unpin(s->rivals[r], layer, experts, count);
	}
	for (int r = 0; r < RIVALS; r++) /* a change of leader costs about a visit's hits */
		if (s->hits[r] > s->hits[s->leader] + (double)count)
			s->leader = r;
}

static void resize(lam_policy *p)
{
	const state *s = p->state;
	for (int r = 0; r < RIVALS; r++)
		lam_policy_resize(s->rivals[r], p->slots);
}

static uint32_t evict(lam_policy *p)
{
	state *s = p->state;
	lam_policy *leader = s->rivals[s->leader];
	while (leader->evictions) /* which spares a search of all the slots */
		if (lam_policy_idle(p, leader->evicted[--leader->evictions]))
			return leader->evicted[leader->evictions];

	uint32_t victim = LAM_NONE;
	for (uint32_t looked = 0; looked < p->filled; looked++) {
		s->hand = s->hand + 1 < p->filled ? s->hand + 1 : 0;
		if (p->is_pinned[p->key_in[s->hand]])
			continue;
		victim = p->key_in[s->hand];
		if (!lam_policy_holds(leader, victim))
			break;
	}
	return victim;
}

const lam_rule lam_adaptive = { "adaptive",	  start,	   evict, .observe = observe,
				.expect = expect, .resize = resize };
