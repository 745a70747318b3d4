/* half.h: 16-bit floats, in portable C and with the rounding that the hardware has. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t lam_bits_of(float x)
{
	uint32_t bits;
	memcpy(&bits, &x, sizeof bits);
	return bits;
}

static inline float lam_float_of(uint32_t bits)
{
	float x;
	memcpy(&x, &bits, sizeof x);
	return x;
}

static inline float lam_from_f16(uint16_t h)
{
	uint32_t sign = (uint32_t)(h & 0x8000) << 16, rest = h & 0x7fff;
	uint32_t bits = rest < 0x0400	? lam_bits_of((float)rest * 0x1p-24f)
			: rest < 0x7c00 ? (rest << 13) + (112u << 23)
					: (rest << 13) | 0x7f800000;
	return lam_float_of(sign | bits);
}

/* Rounds to nearest, ties to even. */
static inline uint16_t lam_to_f16(float x)
{
	uint32_t sign = lam_bits_of(x) >> 16 & 0x8000, rest = lam_bits_of(x) & 0x7fffffff;
	if (rest >= lam_bits_of(65520.0f))
		return (uint16_t)(sign | (rest > 0x7f800000 ? 0x7e00 : 0x7c00));
	if (rest < lam_bits_of(0x1p-14f)) /* the last place of 0.5 is that of a subnormal half */
		return (uint16_t)(sign | (lam_bits_of(lam_float_of(rest) + 0.5f) & 0x7ff));
	return (uint16_t)(sign | (rest - (112u << 23) + 0xfff + (rest >> 13 & 1)) >> 13);
}

static inline float lam_from_bf16(uint16_t h)
{
	return lam_float_of((uint32_t)h << 16);
}

static inline uint16_t lam_to_bf16(float x)
{
	uint32_t bits = lam_bits_of(x);
	if ((bits & 0x7fffffff) > 0x7f800000)
		return (uint16_t)(bits >> 16 | 0x40);
	return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}
