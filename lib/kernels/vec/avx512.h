/* avx512.h: AVX-512 with VNNI. scalar.h says what each operation means. */
#pragma once

#include <immintrin.h>

enum {
	LANES = 16,
	STRIP_VECS = 2,
	INT_TOKENS = 6,
	FLOAT_TOKENS = 6,
	HEAD_VECS = 4,
	HEAD_QUERIES = 6,
	BYTE_BIAS = 128,
	ROW_BYTES = 32,
};
VEC_TYPES;
#define EVERY_OTHER(i)                                                                             \
	(i), (i) + 2, (i) + 4, (i) + 6, (i) + 8, (i) + 10, (i) + 12, (i) + 14, (i) + 16, (i) + 18, \
		(i) + 20, (i) + 22, (i) + 24, (i) + 26, (i) + 28, (i) + 30

INLINE vf vf_fma(vf a, vf b, vf c)
{
	return _mm512_fmadd_ps(a, b, c);
}

INLINE vf vf_max(vf a, vf b)
{
	return _mm512_max_ps(a, b);
}

INLINE vf vf_min(vf a, vf b)
{
	return _mm512_min_ps(a, b);
}

INLINE vi vi_max(vi a, vi b)
{
	return (vi)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

INLINE int32_t vi_top(vi x)
{
	return _mm512_reduce_max_epi32((__m512i)x);
}

INLINE float vf_total(vf x)
{
	x += _mm512_shuffle_f32x4(x, x, 0x4e);
	x += _mm512_shuffle_f32x4(x, x, 0xb1);
	x += _mm512_permute_ps(x, 0x4e);
	return x[0] + x[1];
}

INLINE float vf_top(vf x)
{
	return _mm512_reduce_max_ps(x);
}

INLINE vf vf_from_half(vu x)
{
	return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)x));
}

INLINE vu vu_load_shorts(const void *from)
{
	return (vu)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

INLINE vf vf_load_halves(const void *from)
{
	return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

INLINE void vu_store_shorts(void *to, vu x)
{
	_mm256_storeu_si256(to, _mm512_cvtepi32_epi16((__m512i)x));
}

INLINE void vf_store_halves(uint16_t *to, vf x)
{
	_mm256_storeu_si256((void *)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void vu_store_bytes(int8_t *to, vu x)
{
	_mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)x));
}

INLINE __m512i two_rows(const uint8_t *row, size_t stride)
{
	return _mm512_inserti64x4(_mm512_castsi256_si512(_mm256_loadu_si256((const void *)row)),
				  _mm256_loadu_si256((const void *)(row + 4 * stride)), 1);
}

INLINE void vu_load_rows(const uint8_t *rows, size_t stride, vu *words)
{
	__m512i r[2][4]; /* r[half][i] holds 16 bytes each of rows i, i + 4, i + 8 and i + 12 */
	UNROLLED (int i = 0; i < 4; i++, rows += stride) {
		OPAQUE(rows);
		__m512i a = two_rows(rows, stride), b = two_rows(rows + 8 * stride, stride);
		r[0][i] = _mm512_shuffle_i32x4(a, b, 0x88);
		r[1][i] = _mm512_shuffle_i32x4(a, b, 0xdd);
	}
	UNROLLED (int half = 0; half < 2; half++, words += 4) {
		const __m512i *q = r[half];
		__m512i a = _mm512_unpacklo_epi32(q[0], q[1]),
			b = _mm512_unpacklo_epi32(q[2], q[3]);
		__m512i c = _mm512_unpackhi_epi32(q[0], q[1]),
			d = _mm512_unpackhi_epi32(q[2], q[3]);
		words[0] = (vu)_mm512_unpacklo_epi64(a, b);
		words[1] = (vu)_mm512_unpackhi_epi64(a, b);
		words[2] = (vu)_mm512_unpacklo_epi64(c, d);
		words[3] = (vu)_mm512_unpackhi_epi64(c, d);
	}
}

INLINE vu vu_straddle(vu a, vu b)
{
	return (vu)_mm512_rol_epi32(_mm512_mask_blend_epi16(0x55555555, (__m512i)a, (__m512i)b),
				    16);
}

INLINE vu vu_look_up(const int8_t table[16], vu x)
{
	__m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)table));
	return (vu)_mm512_shuffle_epi8(entries, (__m512i)x);
}

INLINE vi vi_dot_begin(vi start, int bits)
{
	(void)bits;
	return start;
}

/* In assembly because gcc 12 surrounds the intrinsic with copies of the sum. */
INLINE vi vi_dot_bytes(vi sum, vu weights, vu x, int bits)
{
	(void)bits;
	__asm__("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(weights), "v"(x));
	return sum;
}

INLINE vi vi_dot_end(vi sum, vi start, int bits)
{
	(void)start, (void)bits;
	return sum;
}

INLINE vi vi_dot_halves(vi sum, vu a, vu b)
{
	__asm__("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
	return sum;
}

/* Faster forms of what vec.h builds from the above. */
#define OWN_FUSED_OPS

INLINE void vf_from_halves(vu x, vf out[2])
{
	typedef uint16_t halves __attribute__((vector_size(sizeof x)));
	__m512i sorted = (__m512i)__builtin_shufflevector((halves)x, (halves)x, EVERY_OTHER(0),
							  EVERY_OTHER(1));
	out[0] = _mm512_cvtph_ps(_mm512_castsi512_si256(sorted));
	out[1] = _mm512_cvtph_ps(_mm512_extracti64x4_epi64(sorted, 1));
}

INLINE vi vi_dot_bytes_at(vi sum, vu weights, const int8_t *four, int bits)
{
	(void)bits;
	__asm__ volatile("vpdpbusd %2%{1to16%}, %1, %0"
			 : "+v"(sum)
			 : "v"(weights), "m"(*(const int8_t(*)[4])four));
	return sum;
}

INLINE vf vf_scale_above(vf x, vf rounded, vf test, float least)
{
	return _mm512_maskz_scalef_ps(_mm512_cmp_ps_mask(test, _mm512_set1_ps(least), _CMP_NLT_UQ),
				      x, rounded - ROUNDER);
}
