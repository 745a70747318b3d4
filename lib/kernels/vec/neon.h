/* neon.h: NEON, with the dot product instruction or without. scalar.h says what each operation
 * means. */
#pragma once

#include <arm_neon.h>

enum {
	LANES = 4,
	STRIP_VECS = 4,
	INT_TOKENS = 4,
	FLOAT_TOKENS = 6,
	HEAD_VECS = 4,
	HEAD_QUERIES = 6,
	BYTE_BIAS = 0,
	ROW_BYTES = 16,
};
VEC_TYPES;
#define EVERY_OTHER(i) (i), (i) + 2, (i) + 4, (i) + 6

INLINE vf vf_fma(vf a, vf b, vf c)
{
	return vfmaq_f32(c, a, b);
}

/* Not fmax and fmin, which treat NaN in another way. */
INLINE vf vf_max(vf a, vf b)
{
	return vbslq_f32(vcgtq_f32(a, b), a, b);
}

INLINE vf vf_min(vf a, vf b)
{
	return vbslq_f32(vcltq_f32(a, b), a, b);
}

INLINE vi vi_max(vi a, vi b)
{
	return vmaxq_s32(a, b);
}

INLINE int32_t vi_top(vi x)
{
	return vmaxvq_s32(x);
}

INLINE float vf_total(vf x)
{
	return (x[0] + x[2]) + (x[1] + x[3]);
}

INLINE float vf_top(vf x)
{
	return vmaxvq_f32(x);
}

INLINE vf vf_from_half(vu x)
{
	return vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32(x)));
}

INLINE vu vu_load_shorts(const void *from)
{
	return vmovl_u16(vreinterpret_u16_u8(vld1_u8(from)));
}

INLINE vf vf_load_halves(const void *from)
{
	return vcvt_f32_f16(vreinterpret_f16_u16(vreinterpret_u16_u8(vld1_u8(from))));
}

INLINE void vu_store_shorts(void *to, vu x)
{
	vst1_u8(to, vreinterpret_u8_u16(vmovn_u32(x)));
}

INLINE void vf_store_halves(uint16_t *to, vf x)
{
	vst1_u16(to, vreinterpret_u16_f16(vcvt_f16_f32(x)));
}

INLINE void vu_store_bytes(int8_t *to, vu x)
{
	uint8x8_t bytes = vmovn_u16(vcombine_u16(vmovn_u32(x), vdup_n_u16(0)));
	memcpy(to, &bytes, LANES);
}

INLINE void vu_load_rows(const uint8_t *rows, size_t stride, vu words[4])
{
	uint32x4_t r[4];
	UNROLLED (int i = 0; i < 4; i++, rows += stride)
		r[i] = vreinterpretq_u32_u8(vld1q_u8(rows));
	uint32x4_t a = vzip1q_u32(r[0], r[2]), b = vzip1q_u32(r[1], r[3]);
	uint32x4_t c = vzip2q_u32(r[0], r[2]), d = vzip2q_u32(r[1], r[3]);
	words[0] = vzip1q_u32(a, b);
	words[1] = vzip2q_u32(a, b);
	words[2] = vzip1q_u32(c, d);
	words[3] = vzip2q_u32(c, d);
}

INLINE vu vu_straddle(vu a, vu b)
{
	return vsliq_n_u32(a >> 16, b, 16);
}

INLINE vu vu_look_up(const int8_t table[16], vu x)
{
	return (vu)vqtbl1q_s8(vld1q_s8(table), (uint8x16_t)x);
}

INLINE vi vi_dot_begin(vi start, int bits)
{
	(void)bits;
	return start;
}

INLINE vi vi_dot_bytes(vi sum, vu weights, vu x, int bits)
{
	(void)bits;
	int8x16_t a = (int8x16_t)weights, b = (int8x16_t)x;
#ifdef __ARM_FEATURE_DOTPROD
	return vdotq_s32(sum, a, b);
#else
	int16x8_t low = vmull_s8(vget_low_s8(a), vget_low_s8(b));
	return vpadalq_s16(sum, vpaddq_s16(low, vmull_high_s8(a, b)));
#endif
}

INLINE vi vi_dot_end(vi sum, vi start, int bits)
{
	(void)start, (void)bits;
	return sum;
}

INLINE vi vi_dot_halves(vi sum, vu a, vu b)
{
	sum = vmlal_s16(sum, vmovn_s32((vi)a), vmovn_s32((vi)b));
	return vmlal_s16(sum, vshrn_n_s32((vi)a, 16), vshrn_n_s32((vi)b, 16));
}
