/* rounding.c: what engines do to their activations, and noise of the same size. */
#include <math.h>

#include "base/half.h"
#include "compare/replay/run.h"

/* Uniform, with a variance of 1. */
static float draw(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005u + 1442695040888963407u;
	return (float)(int32_t)(*seed >> 32) * (1.7320508f * 0x1p-31f);
}

static void round_block(float *x, size_t count, bool jitter, uint64_t *seed)
{
	float top = 0;
	for (size_t i = 0; i < count; i++)
		top = LAM_MAX(top, fabsf(x[i]));
	float step = top / 127;
	for (size_t i = 0; step > 0 && i < count; i++)
		x[i] = jitter ? x[i] + step * 0.2887f * draw(seed) : step * rintf(x[i] / step);
}

/* A row's values also err together, as they do when a score or a scale is rounded. */
static void jitter_row(float *x, size_t width, uint64_t *seed)
{
	uint64_t state = *seed;
	float together = 1 + (float)LAM_JITTER_SIZE / 2 * draw(&state);
	for (size_t i = 0; i < width; i++)
		x[i] *= together + (float)LAM_JITTER_SIZE * draw(&state);
	*seed = state;
}

void lam_round_rows(float *x, size_t rows, size_t width, lam_rounding how, size_t block,
		    uint64_t *seed)
{
	bool in_blocks = block && (how == LAM_JITTER_BLOCKS || how == LAM_ROUND_BLOCKS);
	for (float *end = x + rows * width; x < end; x += width) {
		for (size_t at = 0; in_blocks && at < width; at += block)
			round_block(x + at, LAM_MIN(block, width - at), how == LAM_JITTER_BLOCKS,
				    seed);
		if (!in_blocks && how <= LAM_JITTER_BLOCKS)
			jitter_row(x, width, seed);
		for (size_t i = 0; how == LAM_ROUND_F16 && i < width; i++)
			x[i] = lam_from_f16(lam_to_f16(x[i]));
		for (size_t i = 0; how == LAM_ROUND_BF16 && i < width; i++)
			x[i] = lam_from_bf16(lam_to_bf16(x[i]));
	}
}
