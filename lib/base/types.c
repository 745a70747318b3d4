#include "base/types.h"

#include <math.h>
#include <strings.h>

#include "base/blocks.h"
#include "base/half.h"

/* 1 sign, 4 exponent and 3 fraction bits; no infinity, and one NaN of each sign. */
static float from_e4m3(uint8_t byte)
{
	uint16_t half = (uint16_t)((byte & 0x80) << 8 | (byte & 0x7f) << 7);
	return (byte & 0x7f) == 0x7f ? NAN : lam_from_f16(half) * 0x1p8f;
}

/* Compilers vectorize a loop of fixed length even at -O2. */
enum { RUN = 16 };

#define DECODE_AT(index, ctype, convert)                                                           \
	do {                                                                                       \
		ctype value;                                                                       \
		memcpy(&value, (const char *)data + (index) * sizeof value, sizeof value);         \
		out[index] = convert(value);                                                       \
	} while (0)

#define DECODER(name, ctype, convert)                                                              \
	static void decode_##name(const void *restrict data, size_t count, float *restrict out)    \
	{                                                                                          \
		size_t at = 0;                                                                     \
		for (; count - at >= RUN; at += RUN)                                               \
			for (size_t i = 0; i < RUN; i++)                                           \
				DECODE_AT(at + i, ctype, convert);                                 \
		for (; at < count; at++)                                                           \
			DECODE_AT(at, ctype, convert);                                             \
	}

DECODER(f64, double, (float))
DECODER(f32, float, (float))
DECODER(f16, uint16_t, lam_from_f16)
DECODER(bf16, uint16_t, lam_from_bf16)
DECODER(e4m3, uint8_t, from_e4m3)
DECODER(i8, int8_t, (float))
DECODER(i16, int16_t, (float))
DECODER(i32, int32_t, (float))
DECODER(i64, int64_t, (float))
DECODER(u8, uint8_t, (float))
DECODER(u16, uint16_t, (float))
DECODER(u32, uint32_t, (float))
DECODER(u64, uint64_t, (float))

const lam_type lam_types[LAM_TYPES] = {
	[LAM_F64] = { "F64", 1, 8, LAM_FLOAT, decode_f64 },
	[LAM_F32] = { "F32", 1, 4, LAM_FLOAT, decode_f32 },
	[LAM_F16] = { "F16", 1, 2, LAM_FLOAT, decode_f16 },
	[LAM_BF16] = { "BF16", 1, 2, LAM_FLOAT, decode_bf16 },
	[LAM_F8_E4M3] = { "F8_E4M3", 1, 1, LAM_FLOAT, decode_e4m3 },
	[LAM_I8] = { "I8", 1, 1, LAM_SIGNED, decode_i8 },
	[LAM_I16] = { "I16", 1, 2, LAM_SIGNED, decode_i16 },
	[LAM_I32] = { "I32", 1, 4, LAM_SIGNED, decode_i32 },
	[LAM_I64] = { "I64", 1, 8, LAM_SIGNED, decode_i64 },
	[LAM_U8] = { "U8", 1, 1, LAM_UNSIGNED, decode_u8 },
	[LAM_U16] = { "U16", 1, 2, LAM_UNSIGNED, decode_u16 },
	[LAM_U32] = { "U32", 1, 4, LAM_UNSIGNED, decode_u32 },
	[LAM_U64] = { "U64", 1, 8, LAM_UNSIGNED, decode_u64 },
	[LAM_BOOL] = { "BOOL", 1, 1, LAM_UNSIGNED, decode_u8 },

	[LAM_Q8_0] = { "Q8_0", 32, sizeof(lam_q8_0), LAM_BLOCKS, lam_decode_q8_0 },
	[LAM_Q4_0] = { "Q4_0", 32, sizeof(lam_q4_0), LAM_BLOCKS, lam_decode_q4_0 },
	[LAM_Q4_1] = { "Q4_1", 32, sizeof(lam_q4_1), LAM_BLOCKS, lam_decode_q4_1 },
	[LAM_Q5_0] = { "Q5_0", 32, sizeof(lam_q5_0), LAM_BLOCKS, lam_decode_q5_0 },
	[LAM_Q5_1] = { "Q5_1", 32, sizeof(lam_q5_1), LAM_BLOCKS, lam_decode_q5_1 },
	[LAM_IQ4_NL] = { "IQ4_NL", 32, sizeof(lam_iq4_nl), LAM_BLOCKS, lam_decode_iq4_nl },
	[LAM_Q2_K] = { "Q2_K", 256, sizeof(lam_q2_k), LAM_BLOCKS, lam_decode_q2_k },
	[LAM_Q3_K] = { "Q3_K", 256, sizeof(lam_q3_k), LAM_BLOCKS, lam_decode_q3_k },
	[LAM_Q4_K] = { "Q4_K", 256, sizeof(lam_q4_k), LAM_BLOCKS, lam_decode_q4_k },
	[LAM_Q5_K] = { "Q5_K", 256, sizeof(lam_q5_k), LAM_BLOCKS, lam_decode_q5_k },
	[LAM_Q6_K] = { "Q6_K", 256, sizeof(lam_q6_k), LAM_BLOCKS, lam_decode_q6_k },
	[LAM_IQ4_XS] = { "IQ4_XS", 256, sizeof(lam_iq4_xs), LAM_BLOCKS, lam_decode_iq4_xs },

	[9] = { "Q8_1", 32, 36 },
	[LAM_Q8_K] = { "Q8_K", 256, 292 },
	[16] = { "IQ2_XXS", 256, 66 },
	[17] = { "IQ2_XS", 256, 74 },
	[18] = { "IQ3_XXS", 256, 98 },
	[19] = { "IQ1_S", 256, 50 },
	[21] = { "IQ3_S", 256, 110 },
	[22] = { "IQ2_S", 256, 82 },
	[LAM_IQ1_M] = { "IQ1_M", 256, 56 },
	[LAM_TQ1_0] = { "TQ1_0", 256, 54 },
	[LAM_TQ2_0] = { "TQ2_0", 256, 66 },
	[LAM_MXFP4] = { "MXFP4", 32, 17 },
	[LAM_NVFP4] = { "NVFP4", 64, 36 },
	[41] = { "Q1_0", 128, 18 },
	[42] = { "Q2_0", 64, 18 },
};

const lam_type *lam_type_named(const char *name)
{
	for (const lam_type *type = lam_types; type < lam_types + LAM_TYPES; type++)
		if (type->name && strcasecmp(type->name, name) == 0)
			return type;
	return NULL;
}
