/* unpack.h: every block type, decoded with a row in each lane.
 *
 * These read like scalar code on the structs of base/blocks.h, four bytes at a time. A run is 32
 * weights, and a span has eight. */
#pragma once

#include "kernels/cpu/coding.h"

typedef struct {
	vu codes[RUN_WORDS];
	vf d, m;      /* without `super` */
	vi scales[2]; /* with it: one for each group */
	vi crossing;
} weight_run;

/* What a `super` type has once per span. */
typedef struct {
	vf d, dmin;
	vu mins[8]; /* 16 bits each, paired as groups 0 and 2, 1 and 3, 4 and 6, and so on */
} weight_head;

INLINE vf half_at(reader *s, size_t byte)
{
	return vf_from_half(word_at(s, byte - byte % 4) >> byte % 4 * 8);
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

/* Adds to each code `bits` bits of its own byte among 32, moved from bit `from` to bit `to`. */
INLINE void add_plane(vu codes[RUN_WORDS], reader *s, size_t byte, int bits, int from, int to)
{
	vu words[RUN_WORDS];
	words_at(s, byte, RUN_WORDS, words);
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		codes[i] |= fields(words[i], bits, from, to);
}

/* 32 codes that lie in 16 bytes. */
INLINE void add_nibbles(vu codes[RUN_WORDS], reader *s, size_t byte)
{
	vu words[4];
	words_at(s, byte, 4, words);
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		codes[i] |= fields(words[i % 4], 4, i / 4 * 4, 0);
}

/* The product copies each of four bits to bit 4 of a byte of its own. */
INLINE void add_fifth_bits(vu codes[RUN_WORDS], reader *s, size_t byte)
{
	vu bits = word_at(s, byte);
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		codes[i] |= (bits >> 4 * i & 15) * 0x02040810 & 0x10101010;
}

#define IN_RUN(block, field) (r * sizeof(block) + offsetof(block, field))
#define AT(block, field, byte) (offsetof(block, field) + (byte))

/* The codes of run r, which start as zeros. */
INLINE void unpack_codes(lam_type_id type, reader *s, int r, vu codes[RUN_WORDS])
{
	switch (type) {
	case LAM_Q8_0:
		add_plane(codes, s, IN_RUN(lam_q8_0, codes), 8, 0, 0);
		break;
	case LAM_Q4_0:
	case LAM_IQ4_NL:
		add_nibbles(codes, s, IN_RUN(lam_q4_0, codes));
		break;
	case LAM_Q4_1:
		add_nibbles(codes, s, IN_RUN(lam_q4_1, codes));
		break;
	case LAM_Q5_0:
		add_fifth_bits(codes, s, IN_RUN(lam_q5_0, high));
		add_nibbles(codes, s, IN_RUN(lam_q5_0, codes));
		break;
	case LAM_Q5_1:
		add_fifth_bits(codes, s, IN_RUN(lam_q5_1, high));
		add_nibbles(codes, s, IN_RUN(lam_q5_1, codes));
		break;
	case LAM_IQ4_XS:
		add_nibbles(codes, s, AT(lam_iq4_xs, codes, 16 * r));
		break;
	case LAM_Q2_K:
		add_plane(codes, s, AT(lam_q2_k, codes, r / 4 * 32), 2, r % 4 * 2, 0);
		break;
	case LAM_Q3_K:
		add_plane(codes, s, AT(lam_q3_k, codes, r / 4 * 32), 2, r % 4 * 2, 0);
		add_plane(codes, s, AT(lam_q3_k, high, 0), 1, r, 2);
		break;
	case LAM_Q4_K:
		add_plane(codes, s, AT(lam_q4_k, codes, r / 2 * 32), 4, r % 2 * 4, 0);
		break;
	case LAM_Q5_K:
		add_plane(codes, s, AT(lam_q5_k, codes, r / 2 * 32), 4, r % 2 * 4, 0);
		add_plane(codes, s, AT(lam_q5_k, high, 0), 1, r, 4);
		break;
	default:
		add_plane(codes, s, AT(lam_q6_k, codes, r / 4 * 64 + r % 2 * 32), 4, r / 2 % 2 * 4,
			  0);
		add_plane(codes, s, AT(lam_q6_k, high, r / 4 * 32), 2, r % 4 * 2, 4);
	}
	UNROLLED (int i = 0; i < RUN_WORDS; i++) {
		if (type == LAM_IQ4_NL || type == LAM_IQ4_XS)
			codes[i] = vu_look_up(lam_iq4_levels, codes[i]);
		if (coding_of(type).bits == 8)
			codes[i] ^= 0x01010101u * BYTE_BIAS;
	}
}

/* The scales and mins of a `super` type, a byte each. */
typedef struct {
	vu scales[4], mins[4];
} sub_scales;

INLINE sub_scales unpack_sub_scales(lam_type_id type, reader *s)
{
	sub_scales out = { 0 };
	vu w[4];
	switch (type) {
	case LAM_Q2_K:
		words_at(s, AT(lam_q2_k, scales, 0), 4, w);
		UNROLLED (int i = 0; i < 4; i++) {
			out.scales[i] = fields(w[i], 4, 0, 0);
			out.mins[i] = fields(w[i], 4, 4, 0);
		}
		break;
	case LAM_Q3_K:
		words_at(s, AT(lam_q3_k, scales, 0), 3, w);
		UNROLLED (int i = 0; i < 4; i++)
			out.scales[i] =
				fields(w[i % 2], 4, i / 2 * 4, 0) | fields(w[2], 2, 2 * i, 4);
		break;
	case LAM_Q4_K:
	case LAM_Q5_K:
		words_at(s, AT(lam_q4_k, scales, 0), 3, w);
		out.scales[0] = fields(w[0], 6, 0, 0);
		out.mins[0] = fields(w[1], 6, 0, 0);
		out.scales[1] = fields(w[2], 4, 0, 0) | fields(w[0], 2, 6, 4);
		out.mins[1] = fields(w[2], 4, 4, 0) | fields(w[1], 2, 6, 4);
		break;
	case LAM_Q6_K:
		words_at(s, AT(lam_q6_k, scales, 0), 4, out.scales);
		break;
	case LAM_IQ4_XS: /* left packed: the high bits follow d, and then come the low */
		words_at(s, AT(lam_iq4_xs, d, 0), 2, out.scales);
		break;
	default:
		break;
	}
	return out;
}

INLINE vi scale_of(lam_type_id type, const sub_scales *sub, int g)
{
	if (type == LAM_IQ4_XS)
		return (vi)((sub->scales[1] >> 4 * g & 15) |
			    (sub->scales[0] >> (12 + 2 * g) & 0x30)) -
		       32;
	return signed_byte(sub->scales[g / 4], g % 4) - (type == LAM_Q3_K ? 32 : 0);
}

INLINE void unpack_run(lam_type_id type, reader *s, const sub_scales *sub, int r, weight_run *out)
{
	const coding c = coding_of(type);
	size_t block = (size_t)(r * c.span_bytes / SPAN_RUNS);
	vu codes[RUN_WORDS] = { 0 };
	if (!c.super)
		out->d = half_at(s, block);
	if (!c.super && c.mins)
		out->m = half_at(s, block + 2);
	unpack_codes(type, s, r, codes);
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		out->codes[i] = codes[i];
	UNROLLED (int g = 0; g < c.super * RUN / c.group; g++)
		out->scales[g] = scale_of(type, sub, r * RUN / c.group + g);
}

INLINE void unpack_head(lam_type_id type, reader *s, const sub_scales *sub, weight_head *out)
{
	const coding c = coding_of(type);
	size_t d = type == LAM_Q2_K   ? offsetof(lam_q2_k, d)
		   : type == LAM_Q3_K ? offsetof(lam_q3_k, d)
		   : type == LAM_Q6_K ? offsetof(lam_q6_k, d)
				      : 0;
	if (c.super)
		out->d = half_at(s, d);
	if (!c.super || !c.mins)
		return;
	out->dmin = half_at(s, d + 2);
	UNROLLED (int pair = 0; pair < LAM_SPAN / c.group / 2; pair++)
		out->mins[pair] = sub->mins[pair / 2] >> pair % 2 * 8 & 0x00ff00ff;
}

INLINE size_t float_bytes(lam_type_id type)
{
	return (size_t)coding_of(type).span_bytes / LAM_SPAN;
}

/* Sixteen columns of a float type, from `first` on, for the span's vector `v`. */
INLINE void unpack_floats(lam_type_id type, span s, int v, size_t first, vf out[16])
{
	const int count = 4 * (int)float_bytes(type);
	reader in;
	vu words[16];
	start_reading(&in, s, v, first * float_bytes(type));
	words_at(&in, 0, count, words);
	UNROLLED (int i = 0; i < count; i++, out += 16 / count)
		if (type == LAM_F32)
			out[0] = (vf)words[i];
		else if (type == LAM_BF16)
			out[0] = (vf)(words[i] << 16), out[1] = (vf)(words[i] & 0xffff0000);
		else
			vf_from_halves(words[i], out);
}
