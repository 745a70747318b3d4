#include "experts/ranking.h"

#include <math.h>

static const lam_candidate nobody = { LAM_NONE, -INFINITY };

typedef struct {
	lam_candidate winner;
	bool stale; /* and then so are all above it */
} game;

struct lam_ranking {
	double *times; /* by key */
	game *games;   /* game i is between 2i and 2i + 1; layer 0's own is at `leaves` */
	uint32_t leaves;
};

struct lam_ranking *lam_ranking_start(const lam_policy *p)
{
	struct lam_ranking *r = lam_arena_alloc(p->arena, 1, sizeof *r);
	for (r->leaves = 1; r->leaves < p->layers;)
		r->leaves *= 2;
	r->times = lam_arena_alloc(p->arena, lam_policy_keys(p), sizeof *r->times);
	r->games = lam_arena_alloc(p->arena, 2 * (size_t)r->leaves, sizeof *r->games);
	for (size_t key = 0; key < lam_policy_keys(p); key++)
		r->times[key] = INFINITY;
	for (uint32_t i = 0; i < 2 * r->leaves; i++)
		r->games[i].winner = nobody;
	return r;
}

void lam_ranking_touch(lam_policy *p, uint32_t layer)
{
	game *games = p->ranking->games;
	for (uint32_t i = p->ranking->leaves + layer; i && !games[i].stale; i /= 2)
		games[i].stale = true;
}

double *lam_ranking_times(lam_policy *p, uint32_t layer)
{
	lam_ranking_touch(p, layer);
	return p->ranking->times + (size_t)layer * p->experts;
}

static lam_candidate later(lam_candidate a, lam_candidate b)
{
	return b.due > a.due ? b : a;
}

static lam_candidate latest_in_layer(const lam_policy *p, uint32_t layer)
{
	lam_candidate best = nobody;
	for (uint32_t key = layer * p->experts; key < (layer + 1) * p->experts; key++)
		if (lam_policy_idle(p, key))
			best = later(best, (lam_candidate){ key, p->ranking->times[key] });
	return best;
}

static lam_candidate winner_of(const lam_policy *p, uint32_t i)
{
	game *g = &p->ranking->games[i];
	uint32_t leaves = p->ranking->leaves;
	if (g->stale)
		*g = (game){ i >= leaves ? latest_in_layer(p, i - leaves)
					 : later(winner_of(p, 2 * i), winner_of(p, 2 * i + 1)) };
	return g->winner;
}

lam_candidate lam_ranking_latest(lam_policy *p, uint32_t first, uint32_t end)
{
	lam_candidate left = nobody, right = nobody;
	for (first += p->ranking->leaves, end += p->ranking->leaves; first < end;
	     first /= 2, end /= 2) {
		if (first % 2)
			left = later(left, winner_of(p, first++));
		if (end % 2)
			right = later(winner_of(p, --end), right);
	}
	return later(left, right);
}
