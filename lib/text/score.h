/* score.h: how well a stream of logits predicts its own tokens, alone or beside a reference.
 *
 * Streams are read a row at a time, so nothing is stored but a few numbers for each token. */
#pragma once

#include <stddef.h>

#include "base/err.h"

/* A mean and its standard error, which is NaN for one value. */
typedef struct {
	double mean, error;
} lam_estimate;

/* Set `name` and `fd`. */
typedef struct {
	const char *name;
	int fd;
	lam_estimate perplexity;
} lam_scored;

enum { LAM_PERCENTILES = 6 };
extern const double lam_percentiles[LAM_PERCENTILES];

typedef struct {
	size_t tokens;
	/* The rest needs two streams. */
	lam_estimate ratio;	 /* of the second's perplexity to the first's */
	lam_estimate divergence; /* KL(first || second), in nats */
	double percentiles[LAM_PERCENTILES];
	lam_estimate agreement; /* the share of rows with the same likeliest token */
} lam_score;

/* Takes one stream or two. `expected` is the number of tokens for a progress line, or 0. */
bool lam_score_streams(lam_scored *streams, int count, size_t expected, lam_score *score,
		       lam_err *err);
