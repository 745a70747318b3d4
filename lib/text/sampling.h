/* sampling.h: a row of logits to a token.
 *
 * The stages and their defaults are llama.cpp's: repeat penalty, top-k, top-p, min-p, temperature.
 * There is no generator with a state: the random number is a hash of the seed and the position, so
 * a draw is the same whether its row came alone, among drafts, or in a later run. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/kernels.h"

typedef struct {
	double temperature; /* 0 takes the first of the largest logits */
	int64_t top_k;	    /* 0 keeps all */
	double top_p, min_p;
	double repeat_penalty;
	int64_t repeat_window; /* how many of the latest tokens are penalized */
	int64_t seed;
} lam_sampling;

extern const lam_sampling lam_sampling_defaults;

typedef struct lam_sampler lam_sampler;

lam_sampler *lam_sampler_open(const lam_sampling *rules, const lam_kernels *kernels);
void lam_sampler_close(lam_sampler *sampler); /* takes NULL */

/* From now on this token is never drawn. */
void lam_sampler_ban(lam_sampler *sampler, int32_t id);

/* Only so many of the tokens before the last draw will be the same before the next. */
void lam_sampler_rewind(lam_sampler *sampler, size_t unchanged);

typedef struct {
	const float *logits;
	size_t width;
	size_t position;       /* of the token to be drawn */
	const int32_t *before; /* the tokens that lead up to it */
	size_t before_count;
} lam_draw;

/* Fails on a NaN or an infinitely large logit, and where no token is possible. */
bool lam_sample(lam_sampler *sampler, const lam_draw *draw, int32_t *id, lam_err *err);
