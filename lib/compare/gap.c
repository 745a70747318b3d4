#include "compare/gap.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/mem.h"
#include "kernels/kernels.h"

enum { RUN = 4096 }; /* values that are summed in floats */

static lam_gap careful_gap(const float *a, const float *b, size_t count)
{
	lam_gap gap = { 0 };
	for (size_t i = 0; i < count; i++) {
		double x = a[i], y = b[i];
		if (isfinite(x) && isfinite(y)) {
			gap.squares += (x - y) * (x - y);
			gap.norms[0] += x * x;
			gap.norms[1] += y * y;
			gap.max_abs = LAM_MAX(gap.max_abs, fabs(x - y));
			continue;
		}
		gap.nans[0] += isnan(x) != 0;
		gap.nans[1] += isnan(y) != 0;
		gap.infinities[0] += isinf(x) != 0;
		gap.infinities[1] += isinf(y) != 0;
		gap.clashes += x != y;
	}
	return gap;
}

static const lam_kernels *kernels;

static void pick_kernels(void)
{
	lam_err ignored; /* the careful way needs none */
	kernels = lam_kernels_pick(&ignored);
}

/* Fails where a float cannot hold the sums. */
static bool quick_gap(const float *a, const float *b, size_t count, lam_gap *gap)
{
	float out[4];
	kernels->sum->gap(a, b, count, out);
	*gap = (lam_gap){ out[0], { out[1], out[2] }, out[3] };
	return isfinite(out[0] + out[1] + out[2]) && out[1] > 1e-18 && (!out[3] || out[3] > 1e-15);
}

lam_gap lam_gap_of(const float *a, const float *b, size_t count)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, pick_kernels);
	lam_gap sum = { 0 };
	for (size_t at = 0; at < count; at += RUN) {
		size_t n = LAM_MIN(count - at, (size_t)RUN);
		lam_gap run;
		if (!kernels || !quick_gap(a + at, b + at, n, &run))
			run = careful_gap(a + at, b + at, n);
		lam_gap_add(&sum, &run);
	}
	return sum;
}

void lam_gap_add(lam_gap *sum, const lam_gap *more)
{
	sum->squares += more->squares;
	sum->max_abs = LAM_MAX(sum->max_abs, more->max_abs);
	sum->clashes += more->clashes;
	for (int side = 0; side < 2; side++) {
		sum->norms[side] += more->norms[side];
		sum->nans[side] += more->nans[side];
		sum->infinities[side] += more->infinities[side];
	}
}

double lam_gap_error(const lam_gap *gap, double least)
{
	if (gap->clashes)
		return INFINITY;
	double norm = sqrt(LAM_MAX(gap->norms[0], gap->norms[1]));
	return gap->squares ? sqrt(gap->squares) / LAM_MAX(norm, least) : 0;
}

static void offer(lam_top *top, size_t index, double value)
{
	size_t at = top->count;
	while (at && top->items[at - 1].value < value)
		at--;
	if (at == LAM_WORST || value <= 0)
		return;
	top->count = LAM_MIN(top->count + 1, (size_t)LAM_WORST);
	memmove(top->items + at + 1, top->items + at, (top->count - at - 1) * sizeof *top->items);
	top->items[at].index = index;
	top->items[at].value = value;
}

void lam_spread_add(lam_spread *spread, double *shares, size_t position, const float *a,
		    const float *b, size_t width)
{
	lam_gap gap = lam_gap_of(a, b, width);
	offer(&spread->rows, position, lam_gap_error(&gap, 0));
	double norm = LAM_MAX(gap.norms[0], gap.norms[1]);
	for (size_t i = 0; i < width; i++) {
		double difference = (double)a[i] - b[i];
		if (a[i] != b[i])
			shares[i] += isfinite(difference) ? difference * difference / norm : 1;
	}
}

void lam_spread_finish(lam_spread *spread, const double *shares, size_t width, size_t dim)
{
	double total = 0, head = 0;
	for (size_t i = 0; i < width; i++)
		total += shares[i];
	for (size_t i = 0; total > 0 && i < width; i++) {
		offer(&spread->channels, i, shares[i] > 1e-6 * total ? shares[i] / total : 0);
		head += shares[i];
		if (dim && dim < width && (i + 1) % dim == 0) {
			offer(&spread->heads, i / dim, head > 1e-3 * total ? head / total : 0);
			head = 0;
		}
	}
}

void lam_interleave(float *x, size_t count, size_t dim, bool back)
{
	float *head = lam_resize(NULL, dim, sizeof *head);
	for (float *end = x + count; x < end; x += dim) {
		memcpy(head, x, dim * sizeof *x);
		for (size_t i = 0; i < dim; i++)
			x[i] = head[lam_interleaved(i, dim, back)];
	}
	free(head);
}
