/* rounded.h: attention's operands as 16-bit integers, two to a word, under a float scale.
 *
 * A CPU multiplies these twice as fast as floats, and with a scale for each vector they are finer
 * than f16. The scales are chosen so that no sum of products can pass 2^31. */
#pragma once

#include <math.h>

#include "base/half.h"
#include "base/mem.h"
#include "kernels/cpu/functions.h"

/* For a vector: bounds on its largest element, and on a norm. */
#define SHORT_MOST 32767.0f
#define KEY_LENGTH 46000.0f /* for queries too, so that Cauchy-Schwarz bounds a score */
#define VALUE_MOST 8191.0f
#define WEIGHT_TOTAL 261000.0f /* of a segment's weights: times VALUE_MOST, it bounds the mix */

/* What to multiply by so that `largest` and `norm` come within their bounds. */
INLINE float gain_within(float largest, float most, float norm, float most_norm)
{
	return largest > 0x1p-60f ? LAM_MIN(most / largest, most_norm / norm) : 0;
}

/* The integer is in the low half of each lane. */
INLINE vu round_shorts(vf x, float gain)
{
	return (vu)vf_fma(x, vf_splat(gain), vf_splat(ROUNDER));
}

/* Returns the gain, and sets the scale that undoes it: NaN if x is not finite. */
INLINE float gain_of(const float *x, size_t dim, float most, float most_length, float *scale)
{
	vf slots[SUM_VECS] = { 0 };
	vi sizes = { 0 };
	for (size_t c = 0; c < dim; c += SUM_SLOTS)
		UNROLLED (size_t v = 0; v < SUM_VECS; v++) {
			size_t at = c + v * LANES;
			vf some = at < dim ? vf_load_some(x + at, dim - at) : vf_splat(0);
			slots[v] = vf_fma(some, some, slots[v]);
			sizes = vi_max(sizes, (vi)some & INT32_MAX);
		}
	float length = sqrtf(vf_sum(slots));
	float gain = gain_within(lam_float_of((uint32_t)vi_top(sizes)), most, length, most_length);
	*scale = (gain > 0 ? 1 / gain : 0) + length * 0;
	return gain;
}

/* A key or a query. `out` has room for the padded channels. Returns the scale. */
INLINE float round_key(const float *x, size_t dim, void *out)
{
	float scale, gain = gain_of(x, dim, SHORT_MOST, KEY_LENGTH, &scale);
	for (size_t c = 0; c < lam_padded_dim(dim); c += LANES)
		vu_store_shorts(
			(uint16_t *)out + c,
			round_shorts(c < dim ? vf_load_some(x + c, dim - c) : vf_splat(0), gain));
	return scale;
}

/* A value goes into one half of each of `words`: the high half at an odd position. */
INLINE float round_value(const float *x, size_t dim, bool odd, uint32_t *words)
{
	float scale, gain = gain_of(x, dim, VALUE_MOST, INFINITY, &scale);
	for (size_t c = 0; c < dim; c += LANES) {
		vu value = round_shorts(vf_load_some(x + c, dim - c), gain);
		value = odd ? value << 16 | (vu_load(words + c) & 0xffff) : value & 0xffff;
		memcpy(words + c, &value, sizeof value);
	}
	return scale;
}

/* Like vf_weight, to five digits, and of x * ln 2. */
INLINE vf rough_weight(vf x)
{
	vf rounded = x + ROUNDER, rest = x - (rounded - ROUNDER);
	vf mantissa =
		POLYNOMIAL(rest, 9.582852e-03f, 5.590643e-02f, 2.402410e-01f, 6.931242e-01f, 1);
	return vf_scale_above(mantissa, rounded, x, -60);
}
