/* Under any rule, and as the cache grows and shrinks, slots and experts stay one to one. */
#include "experts/policy.h"

#include "check.h"

enum { LAYERS = 5, EXPERTS = 12, CHOSEN = 3, VISITS = 5000 };

static uint32_t draw(uint32_t below)
{
	static uint32_t state;
	state = state * 1664525 + 1013904223;
	return (state >> 16) % below;
}

static void check_slots(const lam_policy *p)
{
	size_t held = 0;
	for (uint32_t key = 0; key < LAYERS * EXPERTS; key++)
		if (lam_policy_holds(p, key)) {
			CHECK(p->slot_of[key] < p->slots && p->key_in[p->slot_of[key]] == key);
			held++;
		}
	CHECK(held == p->filled);
}

/* One expert stays pinned while the others come and go. */
static void visit(lam_policy *p, uint32_t layer)
{
	uint32_t experts[CHOSEN], first = layer * EXPERTS;
	for (uint32_t i = 0; i < CHOSEN; i++)
		experts[i] = i + CHOSEN * draw(EXPERTS / CHOSEN);
	lam_policy_observe(p, layer, experts, CHOSEN);
	lam_policy_pin(p, layer, experts, 1);
	uint32_t slot = p->slot_of[first + experts[0]];
	for (const uint32_t *e = experts + 1; e < experts + CHOSEN; e++) {
		size_t held = lam_policy_holds(p, first + *e);
		CHECK(lam_policy_pin(p, layer, e, 1) == held && lam_policy_holds(p, first + *e));
		lam_policy_unpin(p, layer, e, 1);
	}
	CHECK(p->slot_of[first + experts[0]] == slot, "%s", p->rule->name);
	lam_policy_unpin(p, layer, experts, 1);
}

int main(void)
{
	for (int id = 0; id < LAM_POLICIES; id++) {
		lam_arena arena = { 0 };
		lam_policy *p = lam_policy_start(&arena, lam_rules[id], LAYERS, EXPERTS, 2);
		for (uint32_t i = 0; i < VISITS; i++) {
			visit(p, i % LAYERS);
			if (draw(30) == 0)
				lam_policy_resize(p, 2 + draw(LAYERS * EXPERTS));
			check_slots(p);
		}
		lam_arena_free(&arena);
	}
}
