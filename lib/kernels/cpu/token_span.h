/* token_span.h: activations, rounded to 8 bits for quantized weights. */
#pragma once

#include "base/half.h"
#include "kernels/cpu/unpack.h"

enum { CROSSED = 6 }; /* words of a run; see dot_tile.h */

/* 256 activations of one token. */
typedef struct {
#ifdef LAM_AMX
	_Alignas(CACHE_LINE) /* a row of a tile then lies in one line */
#endif
		int8_t codes[LAM_SPAN];
	union {
		float scales[SPAN_RUNS];
		struct { /* with `super` */
			float scale;
			int32_t folded_start; /* dot_tile.h */
		};
	};
	union {			    /* the sum of each group, in the form that the type needs */
		int32_t starts[16]; /* times -zero: what its dot product starts from */
		int16_t sums[16];   /* paired like weight_head's mins */
		float totals[8];    /* times its scale */
		struct {
			int32_t taken[8];
			int32_t crossed_starts[SPAN_RUNS]; /* dot_tile.h */
		};
	};
} token_span;

/* Where the arithmetic finds a token's words: the same in every lane, or `turned`, with another
 * span in each lane (kernels.h). */
typedef struct {
	const void *at;
	bool turned; /* a constant */
	size_t pitch;
} activations;

INLINE const void *word_place(activations x, int token, size_t byte)
{
	return (const char *)x.at + (x.turned ? byte * x.pitch : token * sizeof(token_span) + byte);
}

INLINE vu load_word(activations x, const void *place)
{
	return x.turned ? vu_load(place) : vu_broadcast(place);
}

/* Word i of a field. */
#define X_PLACE(x, token, field, i) word_place(x, token, offsetof(token_span, field) + 4 * (i))
#define X_WORD(x, token, field, i) load_word(x, X_PLACE(x, token, field, i))
#define X_CODES(x, token, run, i) X_WORD(x, token, codes, RUN_WORDS *(run) + (i))

/* The largest of `count` floats, or 0, once their bits are flipped by `sign` and masked. Comparing
 * bits makes a NaN the largest, so that it reaches the result. */
INLINE float largest_of(const float *x, int count, int32_t mask, int32_t sign)
{
	vi sizes = { 0 };
	UNROLLED (int i = 0; i < count; i += LANES)
		sizes = vi_max(sizes, ((vi)vf_load(x + i) ^ sign) & mask);
	return lam_float_of((uint32_t)vi_top(sizes));
}

/* Codes are within +-127. For nibbles they go from -128 to 112, so that a weight can be added to
 * one, and the scale's sign puts the largest on the longer side. */
INLINE float scale_of_block(lam_type_id type, const float *x, int count)
{
	if (!has_nibbles(type))
		return largest_of(x, count, INT32_MAX, 0) * (1.0f / 127);
	uint32_t above = lam_bits_of(largest_of(x, count, -1, 0)),
		 below = lam_bits_of(largest_of(x, count, -1, INT32_MIN));
	float longer = lam_float_of(LAM_MAX(above, below)) * (1.0f / 128),
	      shorter = lam_float_of(LAM_MIN(above, below)) * (1.0f / 112);
	return lam_float_of(LAM_MAX(lam_bits_of(longer), lam_bits_of(shorter)) |
			    (uint32_t)(above > below) << 31);
}

/* Returns the scale. */
INLINE float round_block(lam_type_id type, const float *x, int count, int8_t *codes)
{
	float scale = scale_of_block(type, x, count);
	vf inverse = vf_splat(__builtin_fabsf(scale) > 0x1p-107f ? 1 / scale : 0);
	UNROLLED (int i = 0; i < count; i += LANES)
		vu_store_bytes(codes + i, (vu)vf_fma(vf_load(x + i), inverse, vf_splat(ROUNDER)));
	return scale;
}

/* For every 16 codes: their sum, and what crossing adds to their products. It may read a
 * little past the last. */
INLINE void sum_codes(const int8_t *codes, int32_t sums[16], int32_t crossings[16])
{
	UNROLLED (int first = 0; first < 16; first += LANES) {
		vu words[ROW_BYTES / 4];
		vu_load_rows((const uint8_t *)codes + 16 * first, 16, words);
		vi sum = vi_dot_begin((vi){ 0 }, 1), crossing = { 0 };
		UNROLLED (int i = 0; i < 4; i++)
			sum = vi_dot_bytes(sum, vu_splat(0x01010101), words[i], 1);
		sum = vi_dot_end(sum, (vi){ 0 }, 1);
		memcpy(sums + first, &sum, sizeof sum);
		UNROLLED (int i = 0; i < 4; i += 2) {
			vi crossed = (vi_lane_numbers() + first) % 2 * 4 + i < CROSSED;
			crossing = vi_dot_bytes(crossing, words[i + 1] ^ 0x80808080,
						words[i] & (vu)crossed, 8);
		}
		memcpy(crossings + first, &crossing, sizeof crossing);
	}
}

INLINE void round_span(lam_type_id type, const float *x, size_t count, token_span *out)
{
	const coding c = coding_of(type);
	if (count < LAM_SPAN)
		memset(out, 0, sizeof *out);
	if (c.super)
		out->scale = round_block(type, x, LAM_SPAN, out->codes);
	for (size_t r = 0; !c.super && r < count / RUN; r++)
		out->scales[r] = round_block(type, x + r * RUN, RUN, out->codes + r * RUN);

	int32_t sums[16], crossings[16], total = 0;
	sum_codes(out->codes, sums, crossings);
	UNROLLED (int g = 0; g < LAM_SPAN / c.group; g++) {
		int32_t sum = c.group == 16 ? sums[g] : sums[2 * g] + sums[2 * g + 1];
		total += sum;
		if (!c.mins)
			out->starts[g] = -c.zero * sum;
		else if (c.super)
			out->sums[g / 4 * 4 + g % 2 * 2 + g / 2 % 2] = (int16_t)sum;
		else
			out->totals[g] = out->scales[g] * (float)sum;
		if (can_cross(type))
			out->crossed_starts[g] =
				-c.zero * sum - crossings[2 * g] - crossings[2 * g + 1];
	}
	if (can_fold(type))
		out->folded_start = -unpacked_zero(type) * total;
}
