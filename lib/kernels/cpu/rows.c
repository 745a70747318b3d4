/* rows.c: the kernels that work on one row of floats. */
#include <math.h>

#include "kernels/cpu/functions.h"

static void row_exp(const float *x, float *y, size_t n)
{
	for (size_t i = 0; i < n; i += LANES)
		vf_store_some(y + i, vf_exp(vf_load_some(x + i, n - i)), n - i);
}

static void add(const float *a, const float *b, float scale, float *y, size_t n)
{
	for (size_t i = 0; i < n; i += LANES) {
		vf term = vf_load_some(b + i, n - i) * scale;
		vf_store_some(y + i, a ? vf_load_some(a + i, n - i) + term : term, n - i);
	}
}

static void activate(lam_activation how, const float *x, const float *factor, float *y, size_t n)
{
	for (size_t i = 0; i < n; i += LANES) {
		vf active = vf_activate(how, vf_load_some(x + i, n - i));
		vf_store_some(y + i, factor ? active * vf_load_some(factor + i, n - i) : active,
			      n - i);
	}
}

static void softcap(const float *x, float cap, float *y, size_t n)
{
	for (size_t i = 0; i < n; i += LANES)
		vf_store_some(y + i, vf_tanh(vf_load_some(x + i, n - i) / cap) * cap, n - i);
}

/* The mean of x - center, or of its square. */
INLINE float moment(const float *x, size_t n, float center, bool square)
{
	vf slots[SUM_VECS] = { 0 };
	float tail[SUM_SLOTS];
	for (size_t i = 0; i < n; i += SUM_SLOTS) {
		const float *terms = x + i;
		if (n - i < SUM_SLOTS) {
			for (size_t j = 0; j < SUM_SLOTS; j++)
				tail[j] = i + j < n ? terms[j] : center;
			terms = tail;
		}
		UNROLLED (int v = 0; v < SUM_VECS; v++) {
			vf term = vf_load(terms + v * LANES) - center;
			slots[v] += square ? term * term : term;
		}
	}
	return vf_sum(slots) / (float)n;
}

static void norm(const float *x, bool center, float epsilon, const float *weight, const float *bias,
		 float *y, size_t n)
{
	float mean = center ? moment(x, n, 0, false) : 0;
	float scale = 1 / sqrtf(moment(x, n, mean, true) + epsilon);
	for (size_t i = 0; i < n; i += LANES) {
		vf value = (vf_load_some(x + i, n - i) - mean) * scale;
		if (weight)
			value *= vf_load_some(weight + i, n - i);
		if (bias)
			value += vf_load_some(bias + i, n - i);
		vf_store_some(y + i, value, n - i);
	}
}

static void angles(float position, const float *frequency, float gain, float *cosine, float *sine,
		   size_t n)
{
	for (size_t i = 0; i < n; i += LANES) {
		vf c, s;
		vf_cos_sin(vf_load_some(frequency + i, n - i) * position, &c, &s);
		vf_store_some(cosine + i, c * gain, n - i);
		vf_store_some(sine + i, s * gain, n - i);
	}
}

static void rotate(const float *x, const float *cosine, const float *sine, float *y, size_t n)
{
	for (size_t i = 0; i < n; i += LANES) {
		vf a = vf_load_some(x + i, n - i), b = vf_load_some(x + n + i, n - i);
		vf c = vf_load_some(cosine + i, n - i), s = vf_load_some(sine + i, n - i);
		vf_store_some(y + i, a * c - b * s, n - i);
		vf_store_some(y + n + i, b * c + a * s, n - i);
	}
}

static void unpair(const float *x, float *y, size_t n)
{
	vf evens[LAM_MAX_HEAD / 2 / LANES], odds[LAM_MAX_HEAD / 2 / LANES];
	for (size_t i = 0; i < n; i += LANES) {
		size_t left = 2 * (n - i);
		vf a = vf_load_some(x + 2 * i, left),
		   b = left > LANES ? vf_load_some(x + 2 * i + LANES, left - LANES) : a;
		evens[i / LANES] = __builtin_shufflevector(a, b, EVERY_OTHER(0));
		odds[i / LANES] = __builtin_shufflevector(a, b, EVERY_OTHER(1));
	}
	for (size_t i = 0; i < n; i += LANES) {
		vf_store_some(y + i, evens[i / LANES], n - i);
		vf_store_some(y + n + i, odds[i / LANES], n - i);
	}
}

static bool all_finite(const float *x, size_t n)
{
	vi top = { 0 };
	for (size_t i = 0; i < n; i += LANES)
		top = vi_max(top, (vi)vf_load_some(x + i, n - i) & INT32_MAX);
	return vi_top(top) < 0x7f800000;
}

const lam_row_kernels PER_ISA(lam_row_kernels) = {
	row_exp, add, activate, softcap, norm, angles, rotate, unpair, all_finite,
};
