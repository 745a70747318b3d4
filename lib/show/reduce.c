#include "show/reduce.h"

#include <math.h>

#include "base/doubles.h"
#include "kernels/kernels.h"

enum { BLOCK = 1 << 12, PIECE = 1 << 15, PIECES = 512 };

typedef struct {
	double sum, squares, min, max;
	size_t nans, infinities, bins[LAM_BINS];
} tally;

static const tally nothing = { .min = INFINITY, .max = -INFINITY };

typedef struct reduction {
	void (*take)(const struct reduction *r, const uint8_t *values, size_t count, tally *t);
	const lam_type *type;
	lam_pool *pool;
	const lam_kernels *kernels;
	/* For the second pass. `scale` is a power of two that keeps squares within range. */
	double scale, centre, low, bins_per_unit;

	const uint8_t *values;
	size_t count;
	tally total, *pieces;
} reduction;

static void take_floats(const reduction *r, const uint8_t *values, size_t count, tally *t)
{
	t->sum += r->kernels->sum->floats(values, count);
}

static void take_sum(const reduction *r, const uint8_t *values, size_t count, tally *t)
{
	double x[BLOCK], sum = 0;
	lam_to_doubles(r->type, values, count, x);
	for (size_t i = 0; i < count; i++)
		sum += x[i];
	t->sum += sum;
}

static void take_range(const reduction *r, const uint8_t *values, size_t count, tally *t)
{
	double x[BLOCK], sum = 0, min = t->min, max = t->max;
	lam_to_doubles(r->type, values, count, x);
	for (size_t i = 0; i < count; i++)
		if (isfinite(x[i])) {
			sum += x[i];
			min = LAM_MIN(min, x[i]);
			max = LAM_MAX(max, x[i]);
		} else if (isnan(x[i])) {
			t->nans++;
		} else {
			t->infinities++;
		}
	t->sum += sum;
	t->min = min;
	t->max = max;
}

static void take_spread(const reduction *r, const uint8_t *values, size_t count, tally *t)
{
	double x[BLOCK], sum = 0, squares = 0;
	lam_to_doubles(r->type, values, count, x);
	for (size_t i = 0; i < count; i++) {
		double scaled = x[i] * r->scale, off = scaled - r->centre;
		if (!isfinite(scaled))
			continue;
		sum += off;
		squares += off * off;
		int bin = (int)((scaled - r->low) * r->bins_per_unit);
		t->bins[(unsigned)bin < LAM_BINS ? bin : LAM_BINS - 1]++;
	}
	t->sum += sum;
	t->squares += squares;
}

static void take_piece(void *context, size_t piece, int thread)
{
	(void)thread;
	const reduction *r = context;
	tally t = nothing;
	size_t end = LAM_MIN(r->count, (piece + 1) * PIECE);
	for (size_t at = piece * PIECE; at < end; at += BLOCK)
		r->take(r, r->values + at * r->type->bytes, LAM_MIN(end - at, BLOCK), &t);
	r->pieces[piece] = t;
}

static void merge(tally *total, const tally *t)
{
	total->sum += t->sum;
	total->squares += t->squares;
	total->min = LAM_MIN(total->min, t->min);
	total->max = LAM_MAX(total->max, t->max);
	total->nans += t->nans;
	total->infinities += t->infinities;
	for (int bin = 0; bin < LAM_BINS; bin++)
		total->bins[bin] += t->bins[bin];
}

static bool take_slab(void *context, const void *values, size_t count, lam_err *err)
{
	(void)err;
	reduction *r = context;
	for (size_t at = 0; at < count; at += r->count) {
		r->values = (const uint8_t *)values + at * r->type->bytes;
		r->count = LAM_MIN(count - at, PIECES * PIECE);
		size_t pieces = lam_ceil_div(r->count, PIECE);
		lam_pool_run(r->pool, pieces, take_piece, r);
		tally slab = nothing;
		for (size_t i = 0; i < pieces; i++)
			merge(&slab, &r->pieces[i]);
		merge(&r->total, &slab);
	}
	return true;
}

static bool reduce(const lam_view *view, reduction r, tally *total, lam_err *err)
{
	tally pieces[PIECES];
	r.type = view->as.type;
	r.total = nothing;
	r.pieces = pieces;
	bool ok = lam_view_walk(view, take_slab, &r, err);
	*total = r.total;
	return ok;
}

bool lam_view_sum(const lam_view *view, lam_pool *pool, double *sum, lam_err *err)
{
	tally total = nothing;
	reduction r = { view->as.type == &lam_types[LAM_F32] ? take_floats : take_sum, .pool = pool,
			.kernels = lam_kernels_pick(err) };
	bool ok = r.kernels && reduce(view, r, &total, err);
	*sum = total.sum;
	return ok;
}

bool lam_view_stats(const lam_view *view, lam_pool *pool, lam_stats *stats, lam_err *err)
{
	tally range, spread;
	if (!reduce(view, (reduction){ take_range, .pool = pool }, &range, err))
		return false;
	*stats = (lam_stats){
		view->as.count, range.nans, range.infinities, NAN, NAN, NAN, NAN, NAN
	};
	double n = (double)(stats->count - range.nans - range.infinities);
	if (n == 0)
		return true;

	double scale = ldexp(1, -ilogb(fmax(fmax(-range.min, range.max), 0x1p-1000)));
	double low = range.min * scale, width = range.max * scale - low;
	reduction second = { take_spread,
			     .pool = pool,
			     .scale = scale,
			     .low = low,
			     .centre = isfinite(range.sum) ? range.sum / n * scale : 0,
			     .bins_per_unit = width > 0 ? LAM_BINS / width : 0 };
	if (!reduce(view, second, &spread, err))
		return false;
	double drift = spread.sum / n, variance = fmax(spread.squares / n - drift * drift, 0);
	stats->min = range.min;
	stats->max = range.max;
	stats->mean = isfinite(range.sum) ? range.sum / n : drift / scale;
	stats->deviation = sqrt(variance) / scale;
	stats->l2 = sqrt(n * (variance + pow(stats->mean * scale, 2))) / scale;
	memcpy(stats->bins, spread.bins, sizeof stats->bins);
	return true;
}
