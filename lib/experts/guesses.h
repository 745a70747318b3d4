/* guesses.h: which guesses at the next layer's experts are worth a read.
 *
 * A wrong one takes the disk from a read that is needed. So a guess is read only while those of
 * its rank have lately proved right two times in three. All are scored, read or not. */
#pragma once

#include "experts/policy.h"

enum { LAM_MAX_GUESSES = 16, LAM_GUESS_MEMORY = 64 };

/* By rank. A zeroed one trusts them all. */
typedef struct {
	uint32_t keys[LAM_MAX_GUESSES];
	bool open[LAM_MAX_GUESSES];    /* made, and not yet scored */
	double wrong[LAM_MAX_GUESSES]; /* the share of recent ones */
} lam_guesses;

/* Notes a guess, and says whether to read it. */
static inline bool lam_guesses_make(lam_guesses *g, size_t rank, uint32_t key)
{
	g->keys[rank] = key;
	g->open[rank] = true;
	return g->wrong[rank] < 1 / 3.0;
}

/* The right ones are those that are now pinned. */
static inline void lam_guesses_score(lam_guesses *g, const lam_policy *policy)
{
	for (size_t rank = 0; rank < LAM_MAX_GUESSES; rank++) {
		if (g->open[rank])
			g->wrong[rank] += (!policy->is_pinned[g->keys[rank]] - g->wrong[rank]) /
					  LAM_GUESS_MEMORY;
		g->open[rank] = false;
	}
}
