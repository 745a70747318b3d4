/* sum.c: sums over many floats, at the speed of memory. Every CPU keeps the same partial sums. */
#include <string.h>

#include "kernels/kernels.h"
#include "kernels/vec.h"

enum { SUMS = 32, PER_VECTOR = (LANES + 1) / 2, AHEAD = 4096 };

typedef double wide __attribute__((vector_size(8 * PER_VECTOR)));
typedef float narrow __attribute__((vector_size(4 * PER_VECTOR), aligned(1), may_alias));

static double sum_floats(const uint8_t *values, size_t count)
{
	wide sums[SUMS / PER_VECTOR] = { 0 };
	for (; count >= SUMS; count -= SUMS, values += SUMS * sizeof(float)) {
		__builtin_prefetch(values + AHEAD); /* the hardware's own stops at a page's end */
		__builtin_prefetch(values + AHEAD + 64);
#pragma GCC unroll 16
		for (int k = 0; k < SUMS / PER_VECTOR; k++)
			sums[k] += __builtin_convertvector(((const narrow *)values)[k], wide);
	}
	double total = 0;
	for (size_t i = 0; i < count; i++) {
		float x;
		memcpy(&x, values + i * sizeof x, sizeof x);
		total += x;
	}
	for (int k = 0; k < SUMS; k++)
		total += sums[k / PER_VECTOR][k % PER_VECTOR];
	return total;
}

static void gap(const float *a, const float *b, size_t count, float out[4])
{
	vf sums[3][SUM_VECS] = { 0 }, top = { 0 };
	for (size_t at = 0; at < count; at += SUM_SLOTS) {
		UNROLLED (size_t k = 0; k < SUM_VECS; k++) {
			size_t i = at + k * LANES;
			if (i >= count)
				break;
			vf x = vf_load_some(a + i, count - i), y = vf_load_some(b + i, count - i);
			sums[0][k] += (x - y) * (x - y);
			sums[1][k] += x * x;
			sums[2][k] += y * y;
			top = vf_max(top, (vf)((vu)(x - y) & INT32_MAX));
		}
	}
	for (int i = 0; i < 3; i++)
		out[i] = vf_sum(sums[i]);
	out[3] = vf_top(top);
}

const lam_sum_kernels PER_ISA(lam_sum_kernels) = { sum_floats, gap };
