/* sum.c: floats added up in f64, at the speed of memory. Every CPU keeps the same 32 sums. */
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

const lam_sum_kernels PER_ISA(lam_sum_kernels) = { sum_floats };
