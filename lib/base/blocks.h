/* blocks.h: the layout of ggml's quantized blocks, and their plain decoders.
 *
 * In every type a weight is scale * code - min. `d` and `dmin` are f16 bits. Where codes are
 * nibbles, a run of bytes holds one run of weights in its low halves and the next in its high. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define LAM_BLOCK(name, size, ...)                                                                 \
	typedef struct __attribute__((packed)) {                                                   \
		__VA_ARGS__                                                                        \
	} lam_##name;                                                                              \
	_Static_assert(sizeof(lam_##name) == (size), #name " has ggml's size");                    \
	void lam_decode_##name(const void *data, size_t blocks, float *out)

/* 32 weights. `high` holds the fifth bits; `m` is added. */
LAM_BLOCK(q8_0, 34, uint16_t d; int8_t codes[32];);
LAM_BLOCK(q4_0, 18, uint16_t d; uint8_t codes[16];);
LAM_BLOCK(q4_1, 20, uint16_t d, m; uint8_t codes[16];);
LAM_BLOCK(q5_0, 22, uint16_t d; uint32_t high; uint8_t codes[16];);
LAM_BLOCK(q5_1, 24, uint16_t d, m; uint32_t high; uint8_t codes[16];);
LAM_BLOCK(iq4_nl, 18, uint16_t d; uint8_t codes[16];);

/* 256 weights, in groups of 16 or 32 whose small integer scales and mins multiply d and dmin. */
LAM_BLOCK(q2_k, 84, uint8_t scales[16], codes[64]; uint16_t d, dmin;);
LAM_BLOCK(q3_k, 110, uint8_t high[32], codes[64], scales[12]; uint16_t d;);
LAM_BLOCK(q4_k, 144, uint16_t d, dmin; uint8_t scales[12], codes[128];);
LAM_BLOCK(q5_k, 176, uint16_t d, dmin; uint8_t scales[12], high[32], codes[128];);
LAM_BLOCK(q6_k, 210, uint8_t codes[128], high[64]; int8_t scales[16]; uint16_t d;);
LAM_BLOCK(iq4_xs, 136, uint16_t d, scales_high; uint8_t scales[4], codes[128];);

/* What the sixteen codes of the IQ4 types stand for. */
extern const int8_t lam_iq4_levels[16];
