/* forecast.c: the rule that learns how much the past of each layer says about its future.
 *
 * An expert's chance of being chosen by the next token is a mixture of its frequencies over
 * memories of several lengths, from the last token alone to hundreds. Each layer fits the shares
 * of that mixture as it goes, by stepwise expectation maximization: a memory gains the share that
 * it had in foreseeing what was then chosen. So a layer comes to act like LRU, like a frequency
 * count, or like something between, and there is nothing to tune.
 *
 * Layers run in a cycle, so we also know how far off each one's turn is. The expert that gives way
 * is the one whose next use is expected last, as in Belady's rule. */
#include <float.h>

#include "experts/ranking.h"

enum { MEMORIES = 7 };

/* How much of itself a memory keeps at each token. The last never learns: all experts are alike. */
static const double KEPT[MEMORIES] = { 0, 0.5, 0.8, 0.94, 0.985, 0.998, 1 };
static const double SLOWEST_STEP = 1 / 32.0, LEAST_SHARE = 0.002;

typedef struct {
	double (*counts)[MEMORIES]; /* by expert */
	double totals[MEMORIES], shares[MEMORIES];
	double tokens;
} history;

typedef struct {
	history *layers;
	uint32_t now; /* the layer last observed */
} state;

static void *start(lam_policy *p)
{
	state *s = lam_arena_alloc(p->arena, 1, sizeof *s);
	s->layers = lam_arena_alloc(p->arena, p->layers, sizeof *s->layers);
	for (history *h = s->layers; h < s->layers + p->layers; h++) {
		h->counts = lam_arena_alloc(p->arena, p->experts, sizeof *h->counts);
		for (uint32_t e = 0; e < p->experts; e++)
			h->counts[e][MEMORIES - 1] = 1;
		h->totals[MEMORIES - 1] = p->experts;
		for (int m = 0; m < MEMORIES; m++)
			h->shares[m] = 1.0 / MEMORIES;
	}
	return s;
}

/* What one count in each memory adds to an expert's chance. */
static void weigh(const history *h, double *weights)
{
	for (int m = 0; m < MEMORIES; m++)
		weights[m] = (h->shares[m] + LEAST_SHARE) / h->totals[m];
}

static double chance(const history *h, const double *weights, uint32_t expert)
{
	double sum = 0;
	for (int m = 0; m < MEMORIES; m++)
		sum += weights[m] * h->counts[expert][m];
	return sum;
}

static void fit(history *h, const uint32_t *experts, size_t count)
{
	double weights[MEMORIES], step = LAM_MAX(1 / (h->tokens + 4), SLOWEST_STEP);
	weigh(h, weights);
	for (int m = 0; m < MEMORIES; m++)
		h->shares[m] *= 1 - step;
	for (size_t i = 0; i < count; i++) {
		double credit = step / (double)count / chance(h, weights, experts[i]);
		for (int m = 0; m < MEMORIES; m++)
			h->shares[m] += credit * weights[m] * h->counts[experts[i]][m];
	}
}

static void remember(history *h, uint32_t all, const uint32_t *experts, size_t count)
{
	for (uint32_t e = 0; e < all; e++)
		for (int m = 0; m < MEMORIES; m++) /* subnormal numbers are slow */
			h->counts[e][m] = h->counts[e][m] > FLT_MIN ? h->counts[e][m] * KEPT[m] : 0;
	for (int m = 0; m < MEMORIES - 1; m++) {
		h->totals[m] = h->totals[m] * KEPT[m] + (double)count;
		for (size_t i = 0; i < count; i++)
			h->counts[experts[i]][m]++;
	}
	h->tokens++;
}

static void observe(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	state *s = p->state;
	history *h = &s->layers[s->now = layer];
	if (!count)
		return;
	if (h->tokens > 0)
		fit(h, experts, count);
	remember(h, p->experts, experts, count);

	/* In tokens, from the start of the one in which the layer next has its turn. */
	double weights[MEMORIES], *due = lam_ranking_times(p, layer);
	weigh(h, weights);
	for (uint32_t e = 0; e < p->experts; e++) {
		double chosen = LAM_MIN((double)count * chance(h, weights, e), 1);
		due[e] = (double)layer / p->layers + (1 - chosen) / LAM_MAX(chosen, FLT_MIN);
	}
}

static uint32_t evict(lam_policy *p)
{
	const state *s = p->state;
	lam_candidate ahead = lam_ranking_latest(p, s->now + 1, p->layers);
	lam_candidate behind = lam_ranking_latest(p, 0, s->now + 1); /* in the next token */
	return behind.due + 1 > ahead.due ? behind.key : ahead.key;
}

const lam_rule lam_forecast = { "forecast", start, evict, .observe = observe };
