/* gap.h: how far apart two rows are, and where in them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Sums over the places where both sides are finite. A zeroed one is empty. */
typedef struct {
	double squares;	 /* of the differences */
	double norms[2]; /* squared */
	double max_abs;
	size_t nans[2], infinities[2];
	size_t clashes; /* places with a NaN, or with an infinity that the other side lacks */
} lam_gap;

lam_gap lam_gap_of(const float *a, const float *b, size_t count);
void lam_gap_add(lam_gap *sum, const lam_gap *more);

/* L2 against the larger norm, or against `least` if that is larger still. A clash is infinite. */
double lam_gap_error(const lam_gap *gap, double least);

enum { LAM_WORST = 8 };

/* The largest values seen, first to last. */
typedef struct {
	size_t count;
	struct {
		size_t index;
		double value;
	} items[LAM_WORST];
} lam_top;

/* Rows by their error; heads and channels by their share of the squared errors of all rows. */
typedef struct {
	lam_top rows, heads, channels;
} lam_spread;

/* `shares` has a sum for each channel, and starts as zeros. `dim` is a head's width, or 0. */
void lam_spread_add(lam_spread *spread, double *shares, size_t position, const float *a,
		    const float *b, size_t width);
void lam_spread_finish(lam_spread *spread, const double *shares, size_t width, size_t dim);

/* Where channel `i` comes from when each head of `dim` goes from transformers' order to GGUF's,
 * which alternates a head's halves; or with `back`, the other way. */
static inline size_t lam_interleaved(size_t i, size_t dim, bool back)
{
	size_t c = i % dim, half = dim / 2;
	return i - c + (back ? c % half * 2 + c / half : c % 2 * half + c / 2);
}

/* Reorders `count` values, which are whole heads, in that way. */
void lam_interleave(float *x, size_t count, size_t dim, bool back);
