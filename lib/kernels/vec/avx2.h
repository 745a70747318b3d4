/* avx2.h: AVX2 with FMA and F16C. scalar.h says what each operation means. */
#pragma once

#include <immintrin.h>

enum {
	LANES = 8,
	STRIP_VECS = 2,
	INT_TOKENS = 4,
	FLOAT_TOKENS = 6,
	HEAD_VECS = 2,
	HEAD_QUERIES = 6,
	BYTE_BIAS = 0,
	ROW_BYTES = 16,
};
VEC_TYPES;
#define EVERY_OTHER(i) (i), (i) + 2, (i) + 4, (i) + 6, (i) + 8, (i) + 10, (i) + 12, (i) + 14

INLINE vf vf_fma(vf a, vf b, vf c)
{
	return _mm256_fmadd_ps(a, b, c);
}

INLINE vf vf_max(vf a, vf b)
{
	return _mm256_max_ps(a, b);
}

INLINE vf vf_min(vf a, vf b)
{
	return _mm256_min_ps(a, b);
}

INLINE vi vi_max(vi a, vi b)
{
	return (vi)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

INLINE int32_t vi_top(vi x)
{
	x = vi_max(x, (vi)_mm256_permute4x64_epi64((__m256i)x, 0x4e));
	x = vi_max(x, (vi)_mm256_shuffle_epi32((__m256i)x, 0x4e));
	return vi_max(x, (vi)_mm256_shuffle_epi32((__m256i)x, 0xb1))[0];
}

INLINE float vf_total(vf x)
{
	x += _mm256_permute2f128_ps(x, x, 1);
	x += _mm256_permute_ps(x, 0x4e);
	return x[0] + x[1];
}

INLINE float vf_top(vf x)
{
	x = vf_max(x, _mm256_permute2f128_ps(x, x, 1));
	x = vf_max(x, _mm256_permute_ps(x, 0x4e));
	return vf_max(x, _mm256_permute_ps(x, 0xb1))[0];
}

INLINE __m128i low_halves(vu x)
{
	__m256i low = (__m256i)(x & 0xffff);
	return _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

INLINE vf vf_from_half(vu x)
{
	return _mm256_cvtph_ps(low_halves(x));
}

INLINE vu vu_load_shorts(const void *from)
{
	return (vu)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

INLINE vf vf_load_halves(const void *from)
{
	return _mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

INLINE void vu_store_shorts(void *to, vu x)
{
	_mm_storeu_si128(to, low_halves(x));
}

INLINE void vf_store_halves(uint16_t *to, vf x)
{
	_mm_storeu_si128((void *)to, _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

INLINE void vu_store_bytes(int8_t *to, vu x)
{
	__m128i halves = low_halves(x & 0xff);
	_mm_storel_epi64((void *)to, _mm_packus_epi16(halves, halves));
}

INLINE void vu_load_rows(const uint8_t *rows, size_t stride, vu words[4])
{
	__m256i r[4]; /* r[i] holds rows i and i + 4 */
	UNROLLED (int i = 0; i < 4; i++, rows += stride) {
		OPAQUE(rows);
		r[i] = _mm256_loadu2_m128i((const void *)(rows + 4 * stride), (const void *)rows);
	}
	__m256i a = _mm256_unpacklo_epi32(r[0], r[1]), b = _mm256_unpacklo_epi32(r[2], r[3]);
	__m256i c = _mm256_unpackhi_epi32(r[0], r[1]), d = _mm256_unpackhi_epi32(r[2], r[3]);
	words[0] = (vu)_mm256_unpacklo_epi64(a, b);
	words[1] = (vu)_mm256_unpackhi_epi64(a, b);
	words[2] = (vu)_mm256_unpacklo_epi64(c, d);
	words[3] = (vu)_mm256_unpackhi_epi64(c, d);
}

INLINE vu vu_straddle(vu a, vu b)
{
	return a >> 16 | b << 16;
}

INLINE vu vu_look_up(const int8_t table[16], vu x)
{
	__m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
	return (vu)_mm256_shuffle_epi8(entries, (__m256i)x);
}

INLINE vi vi_dot_halves(vi sum, vu a, vu b)
{
	return sum + (vi)_mm256_madd_epi16((__m256i)a, (__m256i)b);
}

/* Eight steps of weights up to 4 bits fit in 16-bit sums, which are then widened once. */
INLINE vi vi_dot_begin(vi start, int bits)
{
	return bits <= 4 ? (vi){ 0 } : start;
}

INLINE vi vi_dot_end(vi sum, vi start, int bits)
{
	return bits <= 4 ? vi_dot_halves(start, (vu)sum, (vu)_mm256_set1_epi16(1)) : sum;
}

INLINE vi vi_dot_bytes(vi sum, vu weights, vu x, int bits)
{
	__m256i w = (__m256i)weights;
	/* Biased 8-bit weights would saturate, so their signs move over to x. */
	__m256i pairs = bits == 8 ? _mm256_maddubs_epi16(_mm256_abs_epi8(w),
							 _mm256_sign_epi8((__m256i)x, w))
				  : _mm256_maddubs_epi16(w, (__m256i)x);
	sum = bits <= 4 ? (vi)_mm256_add_epi16((__m256i)sum, pairs)
			: vi_dot_halves(sum, (vu)pairs, (vu)_mm256_set1_epi16(1));
	__asm__("" : "+x"(sum)); /* or the compiler regroups the sums and runs out of registers */
	return sum;
}
