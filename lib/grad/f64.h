/* f64.h: the arithmetic that definitions.c is written in. It shares nothing with the kernels that
 * it judges. The first two loops are shaped so that -O2 vectorizes them. */
#pragma once

#include <math.h>

#include "kernels/kernels.h"

static inline double dot(const double *a, const double *b, size_t n)
{
	double sums[4] = { 0 };
	size_t i = 0;
	for (; i + 4 <= n; i += 4)
		for (size_t j = 0; j < 4; j++)
			sums[j] += a[i + j] * b[i + j];
	for (; i < n; i++)
		sums[0] += a[i] * b[i];
	return sums[0] + sums[1] + sums[2] + sums[3];
}

static inline void add_times(double *restrict y, double factor, const double *restrict x, size_t n)
{
	size_t i = 0;
	for (; i + 2 <= n; i += 2)
		for (size_t j = 0; j < 2; j++)
			y[i + j] += factor * x[i + j];
	if (i < n)
		y[i] += factor * x[i];
}

static inline double log_sum_exp(const double *x, size_t n)
{
	double top = -INFINITY, total = 0;
	for (size_t i = 0; i < n; i++)
		top = fmax(top, x[i]);
	for (size_t i = 0; i < n; i++)
		total += exp(x[i] - top);
	return top + log(total);
}

static inline void softmax_of(const double *x, double *y, size_t n)
{
	double total = log_sum_exp(x, n);
	for (size_t i = 0; i < n; i++)
		y[i] = exp(x[i] - total);
}

static inline double activate(lam_activation how, double x)
{
	return how == LAM_SILU ? x / (1 + exp(-x))
			       : x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
}
