/* functions.h: exp and its friends on vectors. The polynomials are minimax fits. */
#pragma once

#include "kernels/kernels.h"
#include "kernels/vec.h"

#define POLYNOMIAL(x, ...)                                                                         \
	vf_horner(x, (const float[]){ __VA_ARGS__ },                                               \
		  sizeof((const float[]){ __VA_ARGS__ }) / sizeof(float))

/* Coefficients come highest first. */
INLINE vf vf_horner(vf x, const float *coefficients, size_t count)
{
	vf sum = vf_splat(coefficients[0]);
	UNROLLED (size_t i = 1; i < count; i++)
		sum = vf_fma(sum, x, vf_splat(coefficients[i]));
	return sum;
}

/* exp(x) is the result times 2 to the power *rounded - ROUNDER, for x within +-1000. */
INLINE vf vf_exp_parts(vf x, vf *rounded)
{
	*rounded = vf_fma(x, vf_splat(0x1.715476p+0f), vf_splat(ROUNDER));
	vf k = *rounded - ROUNDER;
	vf r = vf_fma(k, vf_splat(0x1.05c61p-29f), vf_fma(k, vf_splat(-0x1.62e43p-1f), x));
	return POLYNOMIAL(r, 1.381446724e-03f, 8.368779905e-03f, 4.166839272e-02f, 1.666651964e-01f,
			  4.999999404e-01f, 1, 1);
}

/* Two factors, since one could not reach overflow or the subnormals. */
INLINE vf vf_exp(vf x)
{
	vf rounded,
		mantissa = vf_exp_parts(vf_min(vf_splat(89), vf_max(vf_splat(-104), x)), &rounded);
	vu n = (vu)rounded - (vu)vf_splat(ROUNDER), half = (vu)((vi)n >> 1);
	return mantissa * vf_power_of_two(half) * vf_power_of_two(n - half);
}

/* exp(x) for x up to 88, but 0 below -60: such a weight counts for nothing beside a 1, and its
 * products would be subnormal, which is slow on some CPUs. */
INLINE vf vf_weight(vf x)
{
	vf rounded, mantissa = vf_exp_parts(x, &rounded);
	return vf_scale_above(mantissa, rounded, x, -60);
}

INLINE vf vf_tanh(vf x)
{
	vi sign = (vi)x & INT32_MIN;
	vf size = (vf)((vi)x ^ sign), square = x * x;
	vf small = size * POLYNOMIAL(square, -5.720822606e-03f, 2.065380849e-02f, -5.374443159e-02f,
				     1.333150119e-01f, -3.333328366e-01f, 1);
	vf large = 1 - 2 / (vf_exp(size + size) + 1);
	return (vf)((vi)vf_select(size < 0.62f, small, large) | sign);
}

/* Both are x * sigmoid(u): GELU's (1 + tanh(z)) / 2 is sigmoid(2z). */
INLINE vf vf_activate(lam_activation how, vf x)
{
	vf minus_u = how == LAM_SILU ? -x : x * POLYNOMIAL(x * x, -0.0713548163f, -1.59576912f);
	return x / (1 + vf_weight(vf_min(vf_splat(88), minus_u)));
}

/* Good for angles up to millions: three floats hold enough of pi / 2, and FMA loses none of it. */
INLINE void vf_cos_sin(vf angle, vf *cosine, vf *sine)
{
	vf rounded = vf_fma(angle, vf_splat(0x1.45f306p-1f), vf_splat(ROUNDER)),
	   k = rounded - ROUNDER;
	vf r = vf_fma(k, vf_splat(-0x1.921fb6p+0f), angle);
	r = vf_fma(k, vf_splat(0x1.ee59dap-50f), vf_fma(k, vf_splat(0x1.777a5cp-25f), r));
	vf z = r * r;
	vf s = vf_fma(r * z, POLYNOMIAL(z, -1.948437857e-04f, 8.331930265e-03f, -1.666665077e-01f),
		      r);
	vf c = POLYNOMIAL(z, 2.434866656e-05f, -1.388630830e-03f, 4.166660830e-02f, -0.5f, 1);

	vu quarter = (vu)rounded;
	vi odd = (quarter & 1) != 0;
	*sine = (vf)((vu)vf_select(odd, c, s) ^ (quarter & 2) << 30);
	*cosine = (vf)((vu)vf_select(odd, s, c) ^ ((quarter + 1) & 2) << 30);
}
