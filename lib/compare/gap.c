#include "compare/gap.h"

#include <math.h>
#include <string.h>

#include "base/mem.h"

/* The widest vectors that every target has. They keep up with reading from the page cache. */
typedef float floats __attribute__((vector_size(16)));
typedef int32_t ints __attribute__((vector_size(16)));

enum { LANES = 4, CHAINS = 2, RUN = 1024 }; /* RUN values are summed in floats */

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

/* Takes a multiple of LANES * CHAINS. Fails where a float cannot hold the sums. */
static bool quick_gap(const float *a, const float *b, size_t count, lam_gap *gap)
{
	floats squares[CHAINS] = { 0 }, left[CHAINS] = { 0 }, right[CHAINS] = { 0 };
	ints top[CHAINS] = { 0 };
	for (size_t i = 0; i < count;) {
#pragma GCC unroll 2
		for (int chain = 0; chain < CHAINS; chain++, i += LANES) {
			floats x, y;
			memcpy(&x, a + i, sizeof x);
			memcpy(&y, b + i, sizeof y);
			squares[chain] += (x - y) * (x - y);
			left[chain] += x * x;
			right[chain] += y * y;
			ints size = (ints)(x - y) & INT32_MAX;
			top[chain] ^= (top[chain] ^ size) & (size > top[chain]);
		}
	}
	*gap = (lam_gap){ 0 };
	for (int chain = 0; chain < CHAINS; chain++)
		for (int lane = 0; lane < LANES; lane++) {
			gap->squares += squares[chain][lane];
			gap->norms[0] += left[chain][lane];
			gap->norms[1] += right[chain][lane];
			gap->max_abs = LAM_MAX(gap->max_abs, ((floats)top[chain])[lane]);
		}
	return isfinite(gap->squares + gap->norms[0] + gap->norms[1]) && gap->norms[0] > 1e-18 &&
	       (gap->max_abs == 0 || gap->max_abs > 1e-15);
}

lam_gap lam_gap_of(const float *a, const float *b, size_t count)
{
	size_t whole = count - count % (LANES * CHAINS);
	lam_gap sum = careful_gap(a + whole, b + whole, count - whole);
	for (size_t at = 0; at < whole; at += RUN) {
		size_t n = LAM_MIN(whole - at, (size_t)RUN);
		lam_gap run;
		if (!quick_gap(a + at, b + at, n, &run))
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
