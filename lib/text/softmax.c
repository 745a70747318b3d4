/* softmax.c: each loop keeps LANES running results, so that the compiler can put them in vectors
 * without changing the order of any sum. */
#include "text/softmax.h"

#include <float.h>

#include "base/mem.h"
#include "kernels/math.h"

enum { LANES = 8 };

/* Runs a statement for each index i below n, with lane = i % LANES. */
#define FOR_LANES(n, statement)                                                                    \
	do {                                                                                       \
		size_t run = 0;                                                                    \
		for (; run + LANES <= (n); run += LANES)                                           \
			for (size_t lane = 0, i = run; lane < LANES; lane++, i++)                  \
				(statement);                                                       \
		for (size_t lane = 0, i = run; i < (n); lane++, i++)                               \
			(statement);                                                               \
	} while (0)

static double sum_of_lanes(const double sums[LANES])
{
	double total = 0;
	for (int lane = 0; lane < LANES; lane++)
		total += sums[lane];
	return total;
}

static float largest(const float *x, size_t n)
{
	float tops[LANES], top = x[0];
	for (int lane = 0; lane < LANES; lane++)
		tops[lane] = top;
	FOR_LANES(n, tops[lane] = LAM_MAX(tops[lane], x[i]));
	for (int lane = 0; lane < LANES; lane++)
		top = LAM_MAX(top, tops[lane]);
	return top;
}

static void shift(const float *restrict x, float top, float scale, float *restrict y, size_t n)
{
	FOR_LANES(n, y[i] = (x[i] - top) * scale);
}

void lam_softmax_of(lam_softmax *softmax, const float *logits, size_t n, double temperature)
{
	float *weights = lam_grow(softmax->weights, &softmax->capacity, n, sizeof *weights);
	softmax->weights = weights;
	softmax->top = largest(logits, n);
	shift(logits, softmax->top, (float)LAM_MIN(1 / temperature, FLT_MAX), weights, n);
	softmax->kernels->row->exp(weights, weights, n);

	double sums[LANES] = { 0 };
	FOR_LANES(n, sums[lane] += weights[i]);
	softmax->total = sum_of_lanes(sums);
}

double lam_softmax_log_total(const lam_softmax *softmax)
{
	return softmax->top + lam_log(softmax->total);
}

double lam_softmax_divergence(const lam_softmax *p, const float *p_logits, const lam_softmax *q,
			      const float *q_logits, size_t n)
{
	double sums[LANES] = { 0 };
	FOR_LANES(n, sums[lane] += p->weights[i] * ((double)p_logits[i] - q_logits[i]));
	double divergence = sum_of_lanes(sums) / p->total -
			    (lam_softmax_log_total(p) - lam_softmax_log_total(q));
	return LAM_MAX(divergence, 0); /* whatever the rounding */
}
