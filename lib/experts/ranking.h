/* ranking.h: for the rules that put a time on each expert's next use, the one that is due last.
 *
 * The layers play a tournament. Few change between two evictions, and only their games are played
 * again, so the cost hardly depends on how many there are. */
#pragma once

#include "experts/policy.h"

typedef struct {
	uint32_t key; /* or LAM_NONE */
	double due;
} lam_candidate;

struct lam_ranking *lam_ranking_start(const lam_policy *policy);

/* Says that an expert of the layer has become idle, or ceased to be. */
void lam_ranking_touch(lam_policy *policy, uint32_t layer);

/* Returns the layer's times, to be changed. They start as never. */
double *lam_ranking_times(lam_policy *policy, uint32_t layer);

/* Of the idle experts in the layers from `first` up to `end`. Of equals it is the first. */
lam_candidate lam_ranking_latest(lam_policy *policy, uint32_t first, uint32_t end);
