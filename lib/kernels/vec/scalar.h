/* scalar.h: vectors of one lane, in plain C. This is what each operation means. */
#pragma once

#include <math.h>

#include "base/half.h"

enum {
	LANES = 1,
	STRIP_VECS = 16,  /* a tile of a product: this many vectors of rows, */
	INT_TOKENS = 1,	  /* by this many tokens for quantized weights, */
	FLOAT_TOKENS = 1, /* or this many for floats */
	HEAD_VECS = 4,	  /* a tile of attention: this many vectors of positions or channels, */
	HEAD_QUERIES = 2, /* by this many queries */
	BYTE_BIAS = 0,	  /* what vi_dot_bytes wants added to signed 8-bit weights */
	ROW_BYTES = 16,	  /* what vu_load_rows takes of each row */
};
VEC_TYPES;

/* Lane numbers, for shuffling two vectors. */
#define EVERY_OTHER(i) (i)

INLINE vf vf_fma(vf a, vf b, vf c)
{
	return (vf){ fmaf(a[0], b[0], c[0]) };
}

/* Both give b if either is NaN. */
INLINE vf vf_max(vf a, vf b)
{
	return a[0] > b[0] ? a : b;
}

INLINE vf vf_min(vf a, vf b)
{
	return a[0] < b[0] ? a : b;
}

INLINE vi vi_max(vi a, vi b)
{
	return a[0] > b[0] ? a : b;
}

/* The largest lane. */
INLINE int32_t vi_top(vi x)
{
	return x[0];
}

INLINE float vf_top(vf x)
{
	return x[0];
}

/* The sum of the lanes: the upper half is added to the lower, until one is left. */
INLINE float vf_total(vf x)
{
	return x[0];
}

/* The f16 in the low half of each lane. */
INLINE vf vf_from_half(vu x)
{
	return (vf){ lam_from_f16((uint16_t)x[0]) };
}

/* Sixteen bits for each lane: as they are, and as f16. */
INLINE vu vu_load_shorts(const void *from)
{
	uint16_t x;
	memcpy(&x, from, sizeof x);
	return (vu){ x };
}

INLINE vf vf_load_halves(const void *from)
{
	return vf_from_half(vu_load_shorts(from));
}

INLINE void vu_store_shorts(void *to, vu x)
{
	uint16_t low = (uint16_t)x[0];
	memcpy(to, &low, sizeof low);
}

INLINE void vf_store_halves(uint16_t *to, vf x)
{
	*to = lam_to_f16(x[0]);
}

/* The low byte of each lane. */
INLINE void vu_store_bytes(int8_t *to, vu x)
{
	*to = (int8_t)x[0];
}

/* Lane i of words[j] becomes word j of the ROW_BYTES at rows + i * stride. */
INLINE void vu_load_rows(const uint8_t *rows, size_t stride, vu words[4])
{
	(void)stride;
	memcpy(words, rows, 16);
}

/* The high half of each lane of a, then the low half of b's. */
INLINE vu vu_straddle(vu a, vu b)
{
	return a >> 16 | b << 16;
}

/* Replaces each byte, which is below 16, by that entry of the table. */
INLINE vu vu_look_up(const int8_t table[16], vu x)
{
	vu found = { 0 };
	for (int shift = 0; shift < 32; shift += 8)
		found |= (uint32_t)(uint8_t)table[x[0] >> shift & 15] << shift;
	return found;
}

/* An exact dot product of bytes, four to a lane and a step: begin, at most eight steps, end. It
 * adds to `start`. Weights have `bits` bits, and are unsigned below 8; x is within +-127. */
INLINE vi vi_dot_begin(vi start, int bits)
{
	(void)bits;
	return start;
}

INLINE vi vi_dot_bytes(vi sum, vu weights, vu x, int bits)
{
	(void)bits;
	for (int shift = 0; shift < 32; shift += 8)
		sum += (int8_t)(weights[0] >> shift) * (int8_t)(x[0] >> shift);
	return sum;
}

INLINE vi vi_dot_end(vi sum, vi start, int bits)
{
	(void)start, (void)bits;
	return sum;
}

/* Adds the two products of each lane's signed halves. */
INLINE vi vi_dot_halves(vi sum, vu a, vu b)
{
	return sum + (int16_t)a[0] * (int16_t)b[0] + (int16_t)(a[0] >> 16) * (int16_t)(b[0] >> 16);
}
