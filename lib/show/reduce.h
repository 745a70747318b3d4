/* reduce.h: sums and statistics of a view, in f64 and on all threads.
 *
 * Slabs are cut into pieces of a fixed size, whose results are added in order, so the number of
 * threads changes no bit. */
#pragma once

#include "base/pool.h"
#include "formats/view.h"

enum { LAM_BINS = 20 };

typedef struct {
	size_t count, nans, infinities;
	/* The rest is of the finite values. Without any, these are NaN. */
	double min, max, mean, deviation, l2;
	size_t bins[LAM_BINS]; /* of equal width from min to max; the last includes max */
} lam_stats;

/* Reads the values once. NaNs and infinities take part. */
bool lam_view_sum(const lam_view *view, lam_pool *pool, double *sum, lam_err *err);

/* Reads the values twice: the bins, and a deviation that is accurate, need the first's results. */
bool lam_view_stats(const lam_view *view, lam_pool *pool, lam_stats *stats, lam_err *err);
