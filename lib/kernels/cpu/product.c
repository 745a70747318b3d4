/* product.c: a strip of a matrix times some tokens, for each type of weights.
 *
 * One token and many make the same steps in the same order: dot.h's for quantized weights, and
 * floats.h's for others. */
#include "kernels/cpu/many_tokens.h"
#include "kernels/cpu/one_token.h"

INLINE void prepare(lam_type_id type, const float *x, size_t cols, uint8_t *spans, size_t stride)
{
	for (size_t col = 0; col < cols; col += LAM_SPAN, spans += stride) {
		size_t count = LAM_MIN(cols - col, (size_t)LAM_SPAN);
		if (coding_of(type).bits)
			round_span(type, x + col, count, (token_span *)spans);
		else
			copy_span(x + col, count, (float *)spans);
	}
}

/* clang-format off */
#define EACH_TYPE(X) \
	X(F32) X(F16) X(BF16) X(Q8_0) X(Q4_0) X(Q4_1) X(Q5_0) X(Q5_1) X(IQ4_NL) \
	X(Q2_K) X(Q3_K) X(Q4_K) X(Q5_K) X(Q6_K) X(IQ4_XS)
/* clang-format on */

#define DEFINE(name)                                                                               \
	static void prepare_##name(const float *x, size_t cols, uint8_t *spans, size_t stride)     \
	{                                                                                          \
		prepare(LAM_##name, x, cols, spans, stride);                                       \
	}                                                                                          \
	static void one_##name(const lam_strip *strip)                                             \
	{                                                                                          \
		one_token(LAM_##name, strip);                                                      \
	}                                                                                          \
	static void many_##name(const lam_strip *strip)                                            \
	{                                                                                          \
		if (can_cross(LAM_##name) && strip->spare_adders)                                  \
			many_tokens(LAM_##name, true, strip);                                      \
		else                                                                               \
			many_tokens(LAM_##name, false, strip);                                     \
	}
#define ENTRY(name) [LAM_##name] = { prepare_##name, one_##name, many_##name },

EACH_TYPE(DEFINE)

const lam_product_kernels PER_ISA(lam_product_kernels) = {
	STRIP,
	TOKEN_UNIT,
	sizeof(token_span),
	{ EACH_TYPE(ENTRY) },
};
