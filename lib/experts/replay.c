/* replay.c: a trace through a policy; and Belady's rule, which needs the trace to see ahead. */
#include "experts/ranking.h"
#include "experts/trace.h"

/* Belady: the expert that is needed last gives way. */
typedef struct {
	size_t *next_visit; /* for each entry of the trace's `chosen` */
	size_t seen;	    /* entries */
} foresight;

static void *start_belady(lam_policy *p)
{
	return lam_arena_alloc(p->arena, 1, sizeof(foresight));
}

static void look_ahead(lam_policy *p, const lam_routing *t)
{
	foresight *f = p->state;
	f->next_visit = lam_arena_alloc(p->arena, t->count, sizeof *f->next_visit);
	size_t *next = lam_arena_alloc(p->arena, lam_policy_keys(p), sizeof *next);
	for (size_t visit = t->visits, at = t->count, count; visit-- > 0;) {
		lam_routing_visit(t, visit, &count);
		while (count-- > 0) {
			size_t *of_key = &next[visit % t->layers * t->experts + t->chosen[--at]];
			f->next_visit[at] = *of_key ? *of_key : t->visits;
			*of_key = visit;
		}
	}
}

static void observe_belady(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	foresight *f = p->state;
	double *due = lam_ranking_times(p, layer);
	for (size_t i = 0; i < count; i++)
		due[experts[i]] = (double)f->next_visit[f->seen++];
}

static uint32_t evict_belady(lam_policy *p)
{
	return lam_ranking_latest(p, 0, p->layers).key;
}

static const lam_rule belady = { "optimal", start_belady, evict_belady, .observe = observe_belady };

double lam_routing_hit_rate(const lam_routing *t, const lam_rule *rule, size_t slots)
{
	lam_arena arena = { 0 };
	lam_policy *p =
		lam_policy_start(&arena, rule ? rule : &belady, t->layers, t->experts, slots);
	if (!rule)
		look_ahead(p, t);
	size_t hits = 0;
	for (size_t visit = 0, count; visit < t->visits; visit++) {
		const uint32_t *experts = lam_routing_visit(t, visit, &count);
		uint32_t layer = (uint32_t)(visit % t->layers);
		lam_policy_observe(p, layer, experts, count);
		for (size_t done = 0, part; done < count; done += part) {
			part = LAM_MIN(count - done, p->slots);
			hits += lam_policy_pin(p, layer, experts + done, part);
			lam_policy_unpin(p, layer, experts + done, part);
		}
	}
	lam_arena_free(&arena);
	return (double)hits / (double)t->count;
}
