/* unpack.h: every block type, decoded with a row in each lane.
 *
 * The input is a span of a panel (base/panels.h), so these read like scalar code on the structs of
 * base/blocks.h, four bytes at a time. A run is 32 weights, and a span has eight. */
#pragma once

#include "base/blocks.h"
#include "base/panels.h"
#include "kernels/vec.h"

enum { RUN = 32, RUN_WORDS = RUN / 4, SPAN_RUNS = LAM_SPAN / RUN };

/* What the arithmetic needs to know of a type. */
typedef struct {
	int span_bytes;
	int bits;   /* of a code; 0 for floats */
	int zero;   /* the code that stands for 0 */
	int group;  /* the weights that share a scale */
	bool super; /* scales and mins are integers, under floats for the whole span */
	bool mins;
} coding;

INLINE coding coding_of(lam_type_id type)
{
	static const coding codings[] = {
		[LAM_F32] = { 4 * LAM_SPAN },
		[LAM_F16] = { 2 * LAM_SPAN },
		[LAM_BF16] = { 2 * LAM_SPAN },
		[LAM_Q8_0] = { SPAN_RUNS * sizeof(lam_q8_0), 8, BYTE_BIAS, 32 },
		[LAM_Q4_0] = { SPAN_RUNS * sizeof(lam_q4_0), 4, 8, 32 },
		[LAM_Q4_1] = { SPAN_RUNS * sizeof(lam_q4_1), 4, 0, 32, .mins = true },
		[LAM_Q5_0] = { SPAN_RUNS * sizeof(lam_q5_0), 5, 16, 32 },
		[LAM_Q5_1] = { SPAN_RUNS * sizeof(lam_q5_1), 5, 0, 32, .mins = true },
		[LAM_IQ4_NL] = { SPAN_RUNS * sizeof(lam_iq4_nl), 8, BYTE_BIAS, 32 },
		[LAM_Q2_K] = { sizeof(lam_q2_k), 2, 0, 16, .super = true, .mins = true },
		[LAM_Q3_K] = { sizeof(lam_q3_k), 3, 4, 16, .super = true },
		[LAM_Q4_K] = { sizeof(lam_q4_k), 4, 0, 32, .super = true, .mins = true },
		[LAM_Q5_K] = { sizeof(lam_q5_k), 5, 0, 32, .super = true, .mins = true },
		[LAM_Q6_K] = { sizeof(lam_q6_k), 6, 32, 16, .super = true },
		[LAM_IQ4_XS] = { sizeof(lam_iq4_xs), 8, BYTE_BIAS, 32, .super = true },
	};
	return codings[type];
}

typedef struct {
	vu codes[RUN_WORDS];
	vf d, m;      /* without `super` */
	vi scales[2]; /* with it: one for each group */
} weight_run;

/* What a `super` type has once per span. */
typedef struct {
	vf d, dmin;
	vu mins[8]; /* 16 bits each, paired as groups 0 and 2, 1 and 3, 4 and 6, and so on */
} weight_head;

INLINE vu word_at(const uint8_t *span, size_t byte)
{
	const uint8_t *word = span + byte / 4 * LAM_PANEL_WORD;
	return byte % 4 ? vu_straddle(vu_load(word), vu_load(word + LAM_PANEL_WORD))
			: vu_load(word);
}

INLINE vf half_at(const uint8_t *span, size_t byte)
{
	return vf_from_half(word_at(span, byte - byte % 4) >> byte % 4 * 8);
}

/* Moves `bits` bits of each byte from bit `from` to bit `to`, and clears the rest. */
INLINE vu fields(vu x, int bits, int from, int to)
{
	return (from > to ? x >> (from - to) : x << (to - from)) &
	       (0x01010101u * ((1 << bits) - 1) << to);
}

INLINE vi signed_byte(vu x, int index)
{
	return (vi)(x << (24 - 8 * index)) >> 24;
}

/* Word i of 32 codes that lie in 16 bytes. */
INLINE vu nibbles(const uint8_t *span, size_t byte, int i)
{
	return fields(word_at(span, byte + i % 4 * 4), 4, i / 4 * 4, 0);
}

/* The product copies each of four bits to bit 4 of a byte of its own. */
INLINE vu fifth_bits(const uint8_t *span, size_t byte, int i)
{
	return (word_at(span, byte) >> 4 * i & 15) * 0x02040810 & 0x10101010;
}

INLINE vu biased(vu signed_bytes)
{
	return signed_bytes ^ 0x01010101u * BYTE_BIAS;
}

#define IN_RUN(block, field) (r * sizeof(block) + offsetof(block, field))
#define WORD(block, field, byte) word_at(span, offsetof(block, field) + (byte))

/* Word i of run r. */
INLINE vu unpack_codes(lam_type_id type, const uint8_t *span, int r, int i)
{
	switch (type) {
	case LAM_Q8_0:
		return biased(word_at(span, IN_RUN(lam_q8_0, codes) + 4 * i));
	case LAM_Q4_0:
		return nibbles(span, IN_RUN(lam_q4_0, codes), i);
	case LAM_Q4_1:
		return nibbles(span, IN_RUN(lam_q4_1, codes), i);
	case LAM_Q5_0:
		return nibbles(span, IN_RUN(lam_q5_0, codes), i) |
		       fifth_bits(span, IN_RUN(lam_q5_0, high), i);
	case LAM_Q5_1:
		return nibbles(span, IN_RUN(lam_q5_1, codes), i) |
		       fifth_bits(span, IN_RUN(lam_q5_1, high), i);
	case LAM_IQ4_NL:
		return biased(
			vu_look_up(lam_iq4_levels, nibbles(span, IN_RUN(lam_iq4_nl, codes), i)));
	case LAM_IQ4_XS:
		return biased(vu_look_up(lam_iq4_levels,
					 nibbles(span, offsetof(lam_iq4_xs, codes) + 16 * r, i)));
	case LAM_Q2_K:
		return fields(WORD(lam_q2_k, codes, r / 4 * 32 + 4 * i), 2, r % 4 * 2, 0);
	case LAM_Q3_K:
		return fields(WORD(lam_q3_k, codes, r / 4 * 32 + 4 * i), 2, r % 4 * 2, 0) |
		       fields(WORD(lam_q3_k, high, 4 * i), 1, r, 2);
	case LAM_Q4_K:
		return fields(WORD(lam_q4_k, codes, r / 2 * 32 + 4 * i), 4, r % 2 * 4, 0);
	case LAM_Q5_K:
		return fields(WORD(lam_q5_k, codes, r / 2 * 32 + 4 * i), 4, r % 2 * 4, 0) |
		       fields(WORD(lam_q5_k, high, 4 * i), 1, r, 4);
	case LAM_Q6_K:
		return fields(WORD(lam_q6_k, codes, r / 4 * 64 + r % 2 * 32 + 4 * i), 4,
			      r / 2 % 2 * 4, 0) |
		       fields(WORD(lam_q6_k, high, r / 4 * 32 + 4 * i), 2, r % 4 * 2, 4);
	default:
		__builtin_unreachable();
	}
}

/* Q4_K's and Q5_K's scales, or mins, of groups 0 to 3 or 4 to 7. */
INLINE vu six_bits(const uint8_t *span, bool mins, bool later)
{
	vu first = WORD(lam_q4_k, scales, 4 * mins);
	return later ? fields(WORD(lam_q4_k, scales, 8), 4, 4 * mins, 0) | fields(first, 2, 6, 4)
		     : fields(first, 6, 0, 0);
}

INLINE vi unpack_scale(lam_type_id type, const uint8_t *span, int g)
{
	int four = g / 4;
	switch (type) {
	case LAM_Q2_K:
		return (vi)(WORD(lam_q2_k, scales, 4 * four) >> g % 4 * 8 & 15);
	case LAM_Q3_K:
		return signed_byte(
			       fields(WORD(lam_q3_k, scales, four % 2 * 4), 4, four / 2 * 4, 0) |
				       fields(WORD(lam_q3_k, scales, 8), 2, 2 * four, 4),
			       g % 4) -
		       32;
	case LAM_Q4_K:
	case LAM_Q5_K:
		return signed_byte(six_bits(span, false, four), g % 4);
	case LAM_Q6_K:
		return signed_byte(WORD(lam_q6_k, scales, 4 * four), g % 4);
	case LAM_IQ4_XS:
		return (vi)((WORD(lam_iq4_xs, scales, 0) >> 4 * g & 15) |
			    (WORD(lam_iq4_xs, d, 0) >> (12 + 2 * g) & 0x30)) -
		       32;
	default:
		__builtin_unreachable();
	}
}

INLINE void unpack_run(lam_type_id type, const uint8_t *span, int r, weight_run *out)
{
	const coding c = coding_of(type);
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		out->codes[i] = unpack_codes(type, span, r, i);
	if (c.super) {
		UNROLLED (int g = 0; g < RUN / c.group; g++)
			out->scales[g] = unpack_scale(type, span, r * RUN / c.group + g);
	} else {
		size_t block = (size_t)(r * c.span_bytes / SPAN_RUNS);
		out->d = half_at(span, block);
		if (c.mins)
			out->m = half_at(span, block + 2);
	}
}

INLINE void unpack_head(lam_type_id type, const uint8_t *span, weight_head *out)
{
	const coding c = coding_of(type);
	size_t d = type == LAM_Q2_K   ? offsetof(lam_q2_k, d)
		   : type == LAM_Q3_K ? offsetof(lam_q3_k, d)
		   : type == LAM_Q6_K ? offsetof(lam_q6_k, d)
				      : 0;
	out->d = half_at(span, d);
	if (!c.mins)
		return;
	out->dmin = half_at(span, d + 2);
	UNROLLED (int pair = 0; pair < LAM_SPAN / c.group / 2; pair++) {
		vu four = type == LAM_Q2_K ? fields(WORD(lam_q2_k, scales, pair / 2 * 4), 4, 4, 0)
					   : six_bits(span, true, pair / 2);
		out->mins[pair] = four >> pair % 2 * 8 & 0x00ff00ff;
	}
}

INLINE vf unpack_float(lam_type_id type, const uint8_t *span, size_t k)
{
	if (type == LAM_F32)
		return (vf)word_at(span, 4 * k);
	vu pair = word_at(span, k / 2 * 4);
	if (type == LAM_BF16)
		return (vf)(k % 2 ? pair & 0xffff0000 : pair << 16);
	return vf_from_half(k % 2 ? pair >> 16 : pair);
}
