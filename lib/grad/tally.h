/* tally.h: the tally of one check, and its line. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "formats/source.h"

/* One derivative, as the backward pass has it and as differences do. */
typedef struct {
	double analytic, numeric, allowed;
	size_t index; /* of the cell, or the direction's number */
	bool direction;
	bool unresolved; /* too uncertain to show an error of 1% */
} lam_slope;

/* A zeroed one is empty. */
typedef struct {
	size_t compared, wrong, unresolved;
	char fault[256]; /* the first reason to fail, other than a wrong number */
	lam_slope worst;
	char where[256];
} lam_tally;

/* A NaN is not within anything. */
bool lam_slope_within(const lam_slope *slope, double expected, double allowed);

static inline bool lam_slope_is_wrong(const lam_slope *s)
{
	return !lam_slope_within(s, s->numeric, s->allowed);
}

/* "[2, 3]", or " along direction 4". */
lam_shape_words lam_slope_place(const lam_slope *slope, const lam_tensor *operand);

/* Adds the slopes of one operand, of which it takes the name and shape. */
void lam_tally_add(lam_tally *tally, const lam_tensor *operand, const lam_slope *slopes,
		   size_t count);

LAM_PRINTF(2) void lam_tally_fault(lam_tally *tally, const char *format, ...);

static inline bool lam_tally_passes(const lam_tally *tally)
{
	return tally->compared && !tally->wrong && !*tally->fault;
}

/* Prints PASS or FAIL, the name and the evidence. Returns whether it passed. */
bool lam_tally_print(const lam_tally *tally, const char *name, FILE *out);

/* The `index`th number of a seed's sequence, in [0, 1). */
static inline double lam_seeded(uint64_t seed, uint64_t index)
{
	uint64_t z = (seed * 0xd1342543de82ef95u + index + 1) * 0x9e3779b97f4a7c15u;
	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9u;
	z = (z ^ z >> 27) * 0x94d049bb133111ebu;
	return (double)(int64_t)((z ^ z >> 31) >> 11) * 0x1p-53;
}

static inline double lam_seeded_sign(uint64_t seed, uint64_t index)
{
	return 2 * (int)(2 * lam_seeded(seed, index)) - 1;
}

/* A loss is the sum of a result's cells, each times this. A plain sum would be blind to a softmax,
 * and a sum of squares to a norm. */
static inline float lam_seeded_weight(uint64_t seed, uint64_t index)
{
	double x = 2 * lam_seeded(~seed, index) - 1;
	return (float)(x + (x < 0 ? -0.5 : 0.5));
}
