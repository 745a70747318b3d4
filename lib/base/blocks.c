/* blocks.c: the plain decoders. Each rounds as the gguf package does: scale first, then code. */
#include "base/blocks.h"

#include "base/half.h"

const int8_t lam_iq4_levels[16] = { -127, -104, -83, -65, -49, -35, -22, -10,
				    1,	  13,	25,  38,  53,  69,  89,	 113 };

/* Adds `count` fields of `bits` bits to codes, shifted up by `place`. Each run of `run` bytes is
 * read once for each field that a byte holds, lowest first. */
static inline __attribute__((always_inline)) void spread(uint8_t *restrict codes,
							 const uint8_t *restrict bytes, int count,
							 int bits, int run, int place)
{
	for (const uint8_t *end = codes + count; codes < end; bytes += run)
		for (int shift = 0; shift < 8; shift += bits, codes += run)
			for (int i = 0; i < run; i++)
				codes[i] |= (bytes[i] >> shift & ((1 << bits) - 1)) << place;
}

static inline void scale_codes(float *restrict out, const uint8_t *restrict codes, int count,
			       int zero, float scale, float min)
{
	for (int i = 0; i < count; i++)
		out[i] = scale * (float)(codes[i] - zero) - min;
}

static void decode_nibbles(float *out, const uint8_t *nibbles, uint32_t high, int zero, uint16_t d,
			   float min)
{
	uint8_t codes[32] = { 0 };
	spread(codes, nibbles, 32, 4, 16, 0);
	for (int i = 0; high && i < 32; i++)
		codes[i] |= (high >> i & 1) << 4;
	scale_codes(out, codes, 32, zero, lam_from_f16(d), min);
}

static void decode_levels(float *out, const uint8_t *nibbles, float scale)
{
	for (int i = 0; i < 16; i++) {
		out[i] = scale * (float)lam_iq4_levels[nibbles[i] & 15];
		out[i + 16] = scale * (float)lam_iq4_levels[nibbles[i] >> 4];
	}
}

void lam_decode_q8_0(const void *restrict data, size_t blocks, float *restrict out)
{
	for (const lam_q8_0 *b = data; blocks--; b++, out += 32) {
		float d = lam_from_f16(b->d);
		for (int i = 0; i < 32; i++)
			out[i] = d * (float)b->codes[i];
	}
}

void lam_decode_q4_0(const void *data, size_t blocks, float *out)
{
	for (const lam_q4_0 *b = data; blocks--; b++, out += 32)
		decode_nibbles(out, b->codes, 0, 8, b->d, 0);
}

void lam_decode_q4_1(const void *data, size_t blocks, float *out)
{
	for (const lam_q4_1 *b = data; blocks--; b++, out += 32)
		decode_nibbles(out, b->codes, 0, 0, b->d, -lam_from_f16(b->m));
}

void lam_decode_q5_0(const void *data, size_t blocks, float *out)
{
	for (const lam_q5_0 *b = data; blocks--; b++, out += 32)
		decode_nibbles(out, b->codes, b->high, 16, b->d, 0);
}

void lam_decode_q5_1(const void *data, size_t blocks, float *out)
{
	for (const lam_q5_1 *b = data; blocks--; b++, out += 32)
		decode_nibbles(out, b->codes, b->high, 0, b->d, -lam_from_f16(b->m));
}

void lam_decode_iq4_nl(const void *data, size_t blocks, float *out)
{
	for (const lam_iq4_nl *b = data; blocks--; b++, out += 32)
		decode_levels(out, b->codes, lam_from_f16(b->d));
}

void lam_decode_q2_k(const void *data, size_t blocks, float *out)
{
	for (const lam_q2_k *b = data; blocks--; b++) {
		uint8_t codes[256] = { 0 };
		spread(codes, b->codes, 256, 2, 32, 0);
		float d = lam_from_f16(b->d), dmin = lam_from_f16(b->dmin);
		for (int g = 0; g < 16; g++, out += 16)
			scale_codes(out, codes + 16 * g, 16, 0, d * (float)(b->scales[g] & 15),
				    dmin * (float)(b->scales[g] >> 4));
	}
}

void lam_decode_q3_k(const void *data, size_t blocks, float *out)
{
	for (const lam_q3_k *b = data; blocks--; b++) {
		uint8_t codes[256] = { 0 }, scales[16] = { 0 };
		spread(codes, b->codes, 256, 2, 32, 0);
		spread(codes, b->high, 256, 1, 32, 2);
		spread(scales, b->scales, 16, 4, 8, 0);
		spread(scales, b->scales + 8, 16, 2, 4, 4);
		float d = lam_from_f16(b->d);
		for (int g = 0; g < 16; g++, out += 16)
			scale_codes(out, codes + 16 * g, 16, 4, d * (float)(scales[g] - 32), 0);
	}
}

/* Q4_K and Q5_K keep eight 6-bit scales and mins in twelve bytes. The first four of each lie in
 * bytes 0-3 and 4-7; the others have their nibbles in bytes 8-11 and their top bits in the rest. */
static void scale_groups(float *out, const uint8_t *codes, const uint8_t *s, uint16_t d,
			 uint16_t dmin)
{
	for (int g = 0; g < 8; g++) {
		int scale = g < 4 ? s[g] & 63 : (s[g + 4] & 15) | s[g - 4] >> 6 << 4;
		int min = g < 4 ? s[g + 4] & 63 : s[g + 4] >> 4 | s[g] >> 6 << 4;
		scale_codes(out + 32 * g, codes + 32 * g, 32, 0, lam_from_f16(d) * (float)scale,
			    lam_from_f16(dmin) * (float)min);
	}
}

void lam_decode_q4_k(const void *data, size_t blocks, float *out)
{
	for (const lam_q4_k *b = data; blocks--; b++, out += 256) {
		uint8_t codes[256] = { 0 };
		spread(codes, b->codes, 256, 4, 32, 0);
		scale_groups(out, codes, b->scales, b->d, b->dmin);
	}
}

void lam_decode_q5_k(const void *data, size_t blocks, float *out)
{
	for (const lam_q5_k *b = data; blocks--; b++, out += 256) {
		uint8_t codes[256] = { 0 };
		spread(codes, b->codes, 256, 4, 32, 0);
		spread(codes, b->high, 256, 1, 32, 4);
		scale_groups(out, codes, b->scales, b->d, b->dmin);
	}
}

void lam_decode_q6_k(const void *data, size_t blocks, float *out)
{
	for (const lam_q6_k *b = data; blocks--; b++) {
		uint8_t codes[256] = { 0 };
		spread(codes, b->codes, 256, 4, 64, 0);
		spread(codes, b->high, 256, 2, 32, 4);
		float d = lam_from_f16(b->d);
		for (int g = 0; g < 16; g++, out += 16)
			scale_codes(out, codes + 16 * g, 16, 32, d * (float)b->scales[g], 0);
	}
}

void lam_decode_iq4_xs(const void *data, size_t blocks, float *out)
{
	for (const lam_iq4_xs *b = data; blocks--; b++)
		for (int g = 0; g < 8; g++, out += 32) {
			int low = b->scales[g / 2] >> g % 2 * 4 & 15;
			int scale = (low | (b->scales_high >> 2 * g & 3) << 4) - 32;
			decode_levels(out, b->codes + 16 * g, lam_from_f16(b->d) * (float)scale);
		}
}
