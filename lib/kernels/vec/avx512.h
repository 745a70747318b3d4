/* avx512.h: AVX-512 with VNNI. scalar.h says what each operation means. */
#pragma once

#include <immintrin.h>

enum {
	LANES = 16,
	STRIP_VECS = 2,
	INT_TOKENS = 6,
	FLOAT_TOKENS = 12,
	HEAD_VECS = 4,
	HEAD_QUERIES = 6,
	BYTE_BIAS = 128,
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

INLINE float vf_top(vf x)
{
	return _mm512_reduce_max_ps(x);
}

INLINE vf vf_from_half(vu x)
{
	return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)x));
}

INLINE vf vf_load_halves(const uint16_t *from)
{
	return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

INLINE void vf_store_halves(uint16_t *to, vf x)
{
	_mm256_storeu_si256((void *)to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void vu_store_bytes(int8_t *to, vu x)
{
	_mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)x));
}

INLINE void vu_load_rows(const uint8_t *rows, size_t stride, vu words[4])
{
	__m512i r[4]; /* r[i] holds rows i, i + 4, i + 8 and i + 12 */
	UNROLLED (int i = 0; i < 4; i++, rows += stride) {
		r[i] = _mm512_castsi128_si512(_mm_loadu_si128((const void *)rows));
		r[i] = _mm512_inserti32x4(r[i], _mm_loadu_si128((const void *)(rows + 4 * stride)),
					  1);
		r[i] = _mm512_inserti32x4(r[i], _mm_loadu_si128((const void *)(rows + 8 * stride)),
					  2);
		r[i] = _mm512_inserti32x4(r[i], _mm_loadu_si128((const void *)(rows + 12 * stride)),
					  3);
	}
	__m512i a = _mm512_unpacklo_epi32(r[0], r[1]), b = _mm512_unpacklo_epi32(r[2], r[3]);
	__m512i c = _mm512_unpackhi_epi32(r[0], r[1]), d = _mm512_unpackhi_epi32(r[2], r[3]);
	words[0] = (vu)_mm512_unpacklo_epi64(a, b);
	words[1] = (vu)_mm512_unpackhi_epi64(a, b);
	words[2] = (vu)_mm512_unpacklo_epi64(c, d);
	words[3] = (vu)_mm512_unpackhi_epi64(c, d);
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
	return (vi)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}
