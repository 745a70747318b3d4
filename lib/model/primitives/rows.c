/* rows.c: the primitives on one row. */
#include "model/primitives.h"

#include <string.h>

enum { PIECE = 256, CHAINS = 8 }; /* several chains of sums hide each other's latency */

float lam_row_max(const float *x, size_t n)
{
	float tops[CHAINS];
	size_t i = 0;
	for (size_t j = 0; j < CHAINS; j++)
		tops[j] = x[0];
	for (; i + CHAINS <= n; i += CHAINS)
		for (size_t j = 0; j < CHAINS; j++)
			tops[j] = LAM_MAX(x[i + j], tops[j]);
	for (; i < n; i++)
		tops[0] = LAM_MAX(x[i], tops[0]);
	for (size_t j = 1; j < CHAINS; j++)
		tops[0] = LAM_MAX(tops[j], tops[0]);
	return tops[0];
}

float lam_row_dot(const float *a, const float *b, size_t n)
{
	float sums[CHAINS] = { 0 }, total = 0;
	size_t i = 0;
	for (; i + CHAINS <= n; i += CHAINS)
		for (size_t j = 0; j < CHAINS; j++)
			sums[j] += a[i + j] * b[i + j];
	for (; i < n; i++)
		total += a[i] * b[i];
	for (size_t j = 0; j < CHAINS; j++)
		total += sums[j];
	return total;
}

void lam_hadamard_backward(const float *a, const float *b, const float *dy, float *da, float *db,
			   size_t n)
{
	for (size_t i = 0; da && i < n; i++)
		da[i] += dy[i] * b[i];
	for (size_t i = 0; db && i < n; i++)
		db[i] += dy[i] * a[i];
}

/* Both activations are x * sigmoid(u), with u = x * (linear + cubic * x^2). */
static void activation_slopes(const lam_kernels *k, lam_activation how, const float *restrict x,
			      float *restrict slopes)
{
	float linear = how == LAM_SILU ? 1 : 1.59576912f;
	float cubic = how == LAM_SILU ? 0 : 0.0713548163f;
	for (size_t i = 0; i < PIECE; i++)
		slopes[i] = -x[i] * (linear + cubic * x[i] * x[i]);
	k->row->exp(slopes, slopes, PIECE);
	for (size_t i = 0; i < PIECE; i++) {
		float sigmoid = 1 / (1 + slopes[i]);
		slopes[i] = sigmoid +
			    sigmoid * (1 - sigmoid) * x[i] * (linear + 3 * cubic * x[i] * x[i]);
	}
}

void lam_activate_backward(const lam_kernels *k, lam_activation how, const float *x,
			   const float *factor, const float *dy, float *dx, float *dfactor,
			   size_t n)
{
	for (size_t at = 0; at < n; at += PIECE) {
		size_t count = LAM_MIN(n - at, (size_t)PIECE);
		float values[PIECE] = { 0 }, slopes[PIECE], dactive[PIECE] = { 0 };
		memcpy(values, x + at, count * sizeof *x);
		activation_slopes(k, how, values, slopes);
		if (factor) {
			k->row->activate(how, values, NULL, values, count);
			lam_hadamard_backward(values, factor + at, dy + at, dactive, dfactor + at,
					      count);
		}
		lam_hadamard_backward(NULL, slopes, factor ? dactive : dy + at, dx + at, NULL,
				      count);
	}
}

void lam_softmax_row(const lam_kernels *k, const float *x, size_t first, size_t end, float *y,
		     size_t n)
{
	float top = lam_row_max(x + first, end - first), *seen = y + first;
	for (size_t i = first; i < end; i++)
		y[i] = LAM_MAX(-60, x[i] - top); /* less would lead to slow subnormals */
	k->row->exp(seen, seen, end - first);
	double total = k->sum->floats((const uint8_t *)seen, end - first);
	k->row->add(NULL, seen, (float)(1 / total), seen, end - first);
	memset(y, 0, first * sizeof *y);
	memset(y + end, 0, (n - end) * sizeof *y);
}

void lam_softmax_backward(const float *y, const float *dy, float *dx, size_t n)
{
	float mean = lam_row_dot(y, dy, n);
	for (size_t i = 0; i < n; i++)
		dx[i] += y[i] * (dy[i] - mean);
}
