#include "experts/policy.h"

#include <assert.h>
#include <string.h>

#include "experts/ranking.h"

const lam_rule *const lam_rules[LAM_POLICIES] = { &lam_lru, &lam_wtinylfu, &lam_adaptive };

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
	p->evicted = lam_arena_alloc(arena, experts, sizeof *p->evicted);
	p->ranking = lam_ranking_start(p);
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
	lam_ranking_touch(p, victim / p->experts);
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
		bool full = p->filled == p->slots;
		uint32_t slot = p->slot_of[key] = full ? vacate(p) : p->filled++;
		if (full)
			p->evicted[p->evictions++] = p->key_in[slot];
		p->key_in[slot] = key;
	}
	p->is_pinned[key] = true;
	p->pinned++;
	lam_ranking_touch(p, key / p->experts);
	if (p->rule->touch)
		p->rule->touch(p, key);
}

size_t lam_policy_pin(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	if (p->rule->expect)
		p->rule->expect(p, layer, experts, count);
	p->evictions = 0;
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
	lam_ranking_touch(p, layer);
}
