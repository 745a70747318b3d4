/* product.c: a strip of a matrix times some tokens, span by span.
 *
 * For several tokens a span's weights are unpacked once, into the first-level cache, and all the
 * tokens pass them in tiles. For one token they go from their bytes straight into the sums. Both
 * make the same steps in the same order. Float weights make one FMA each, in order. */
#include "kernels/cpu/dot.h"
#include "kernels/cpu/functions.h"
#include "kernels/cpu/gather.h"

enum { PANEL_VECS = LAM_PANEL_ROWS / LANES, STRIP_PANELS = STRIP / LAM_PANEL_ROWS };

typedef union {
	struct {
		weight_run runs[SPAN_RUNS][STRIP_VECS];
		weight_head heads[STRIP_VECS];
	};
	vf floats[LAM_SPAN][STRIP_VECS];
} unpacked_span;

/* A strip's span as bytes. */
typedef struct {
	const uint8_t *panels[STRIP_PANELS];
	size_t cols;
} packed_span;

INLINE const uint8_t *lanes_of(const packed_span *span, int v)
{
	return span->panels[v / PANEL_VECS] + v % PANEL_VECS * sizeof(vu);
}

INLINE size_t prepared_size(lam_type_id type)
{
	return coding_of(type).bits ? sizeof(token_span) : LAM_SPAN * sizeof(float);
}

INLINE void prepare(lam_type_id type, const float *x, size_t cols, uint8_t *spans, size_t stride)
{
	for (size_t col = 0; col < cols; col += LAM_SPAN, spans += stride) {
		size_t count = LAM_MIN(cols - col, (size_t)LAM_SPAN);
		if (coding_of(type).bits)
			round_span(type, x + col, count, (token_span *)spans);
		else
			memcpy(spans, x + col, count * sizeof *x);
	}
}

static void finish(const lam_strip *s, size_t first, size_t count)
{
	size_t rows = LAM_MIN(s->matrix->rows - s->row, (size_t)STRIP);
	for (size_t t = first; t < first + count; t++)
		for (size_t i = 0; i < rows; i += LANES) {
			vf y = vf_load(s->sums + t * STRIP + i);
			if (s->bias)
				y += vf_load_some(s->bias + s->row + i, rows - i);
			if (s->gate)
				y *= vf_activate(s->activation, vf_load(s->gate + t * STRIP + i));
			vf_store_some(s->y + t * s->y_stride + s->row + i, y, rows - i);
		}
}

INLINE void gather_span(lam_type_id type, const lam_strip *s, size_t col, panel_span *buffers,
			packed_span *out)
{
	out->cols = LAM_MIN(s->matrix->cols - col, (size_t)LAM_SPAN);
	for (int p = 0; p < STRIP_PANELS; p++)
		out->panels[p] = gather(s->matrix, type, (size_t)coding_of(type).span_bytes,
					s->row + p * LAM_PANEL_ROWS, col, &buffers[p]);
}

/* The cache lines that one vector of rows takes in a run, rounded so that they add up. */
INLINE size_t lines_in_run(lam_type_id type, int r, int vecs)
{
	int lines = (coding_of(type).span_bytes * vecs * LANES + CACHE_LINE - 1) / CACHE_LINE;
	return (size_t)(lines * (r + 1) / SPAN_RUNS - lines * r / SPAN_RUNS);
}

INLINE void one_token_quantized(lam_type_id type, const packed_span *span, const token_span *x,
				const float *before, float *sums, const uint8_t **ahead)
{
	for (int v = 0; v < STRIP_VECS; v++) {
		const uint8_t *lanes = lanes_of(span, v);
		const float *own = before ? before + v * LANES : NULL;
		dot_tile tile;
		dot_begin(type, &tile, 1, 1, own);
		UNROLLED (int r = 0; r < SPAN_RUNS; r++) {
			if (!coding_of(type).super && (size_t)r * RUN >= span->cols)
				break;
			weight_run run;
			prefetch(ahead, lines_in_run(type, r, 1));
			unpack_run(type, lanes, r, &run);
			dot_run(type, &tile, 1, 1, &run, x, r);
		}
		weight_head head;
		if (coding_of(type).super)
			unpack_head(type, lanes, &head);
		dot_end(type, &tile, 1, 1, &head, x, own, sums + v * LANES);
	}
}

INLINE void one_token_floats(lam_type_id type, const packed_span *span, const float *x,
			     const float *before, float *sums, const uint8_t **ahead)
{
	float_tile tile;
	tile_load(tile, 1, STRIP_VECS, before, STRIP);
	for (size_t pair = 0; pair < span->cols; pair += 2) {
		prefetch(ahead,
			 (size_t)coding_of(type).span_bytes * 2 * STRIP / LAM_SPAN / CACHE_LINE);
		UNROLLED (size_t odd = 0; odd < 2; odd++)
			UNROLLED (int v = 0; v < STRIP_VECS; v++)
				if (!odd || pair + 1 < span->cols)
					tile[0][v] = vf_fma(
						vf_splat(x[pair + odd]),
						unpack_float(type, lanes_of(span, v), pair + odd),
						tile[0][v]);
	}
	tile_store(tile, 1, STRIP_VECS, sums, STRIP);
}

INLINE void unpack_span(lam_type_id type, const packed_span *span, unpacked_span *out)
{
	const coding c = coding_of(type);
	for (int v = 0; v < STRIP_VECS; v++) {
		const uint8_t *lanes = lanes_of(span, v);
		for (size_t k = 0; !c.bits && k < span->cols; k += 2) {
			out->floats[k][v] = unpack_float(type, lanes, k);
			if (k + 1 < span->cols)
				out->floats[k + 1][v] = unpack_float(type, lanes, k + 1);
		}
		UNROLLED (int r = 0; r < SPAN_RUNS; r++)
			if (c.super || (c.bits && (size_t)r * RUN < span->cols))
				unpack_run(type, lanes, r, &out->runs[r][v]);
		if (c.super)
			unpack_head(type, lanes, &out->heads[v]);
	}
}

INLINE void tile_quantized(lam_type_id type, int tokens, const unpacked_span *w, size_t cols,
			   const token_span *x, const float *before, float *sums)
{
	dot_tile tile;
	dot_begin(type, &tile, tokens, STRIP_VECS, before);
	for (int r = 0; r < (int)(cols / RUN); r++)
		dot_run(type, &tile, tokens, STRIP_VECS, w->runs[r], x, r);
	dot_end(type, &tile, tokens, STRIP_VECS, w->heads, x, before, sums);
}

INLINE void tile_floats_of(int tokens, const unpacked_span *w, size_t cols, const float *x,
			   const float *before, float *sums)
{
	float_tile tile;
	tile_load(tile, tokens, STRIP_VECS, before, STRIP);
	tile_multiply(tile, tokens, STRIP_VECS, x, LAM_SPAN, w->floats, STRIP, false, cols);
	tile_store(tile, tokens, STRIP_VECS, sums, STRIP);
}

/* Returns how many of the tokens it took. */
static size_t tile_floats(size_t tokens, const unpacked_span *w, size_t cols, const float *x,
			  const float *before, float *sums)
{
	if (tokens >= FLOAT_TOKENS) {
		tile_floats_of(FLOAT_TOKENS, w, cols, x, before, sums);
		return FLOAT_TOKENS;
	}
	tokens = LAM_MIN(tokens, 6u);
	WITH_CONSTANT(TOKENS, tokens, FLOAT_TOKENS - 1,
		      tile_floats_of(TOKENS, w, cols, x, before, sums));
	return tokens;
}

INLINE void one_token(lam_type_id type, const lam_strip *s, panel_span *buffers)
{
	const uint8_t *x = s->x, *ahead = s->ahead;
	for (size_t col = 0; col < s->matrix->cols; col += LAM_SPAN, x += s->x_stride) {
		packed_span span;
		gather_span(type, s, col, buffers, &span);
		const float *before = col ? s->sums : NULL;
		if (coding_of(type).bits)
			one_token_quantized(type, &span, (const token_span *)x, before, s->sums,
					    &ahead);
		else
			one_token_floats(type, &span, (const float *)x, before, s->sums, &ahead);
	}
	if (s->y)
		finish(s, 0, 1);
}

INLINE void many_tokens(lam_type_id type, const lam_strip *s, panel_span *buffers)
{
	const coding c = coding_of(type);
	const uint8_t *ahead = s->ahead;
	size_t tiles = lam_ceil_div(s->tokens, c.bits ? INT_TOKENS : FLOAT_TOKENS);
	unpacked_span w;
	for (size_t col = 0; col < s->matrix->cols; col += LAM_SPAN) {
		packed_span span;
		gather_span(type, s, col, buffers, &span);
		unpack_span(type, &span, &w);
		size_t lines = lam_ceil_div(
			lam_type_size(s->matrix->type, span.cols) * STRIP / CACHE_LINE, tiles);

		for (size_t t = 0, count; t < s->tokens; t += count) {
			const void *x =
				s->x + col / LAM_SPAN * s->x_stride + t * prepared_size(type);
			float *sums = s->sums + t * STRIP;
			const float *before = col ? sums : NULL;
			prefetch(&ahead, lines);
			if (c.bits) {
				count = LAM_MIN(s->tokens - t, (size_t)INT_TOKENS);
				WITH_CONSTANT(TOKENS, count, INT_TOKENS,
					      tile_quantized(type, TOKENS, &w, span.cols, x, before,
							     sums));
			} else {
				count = tile_floats(s->tokens - t, &w, span.cols, x, before, sums);
			}
			/* Here, and not after the loop, the stores to y hide behind the next tile.
			 */
			if (s->y && col + LAM_SPAN >= s->matrix->cols)
				finish(s, t, count);
		}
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
	static void multiply_##name(const lam_strip *strip)                                        \
	{                                                                                          \
		panel_span buffers[STRIP_PANELS];                                                  \
		if (strip->tokens == 1)                                                            \
			one_token(LAM_##name, strip, buffers);                                     \
		else                                                                               \
			many_tokens(LAM_##name, strip, buffers);                                   \
	}
#define ENTRY(name) [LAM_##name] = { prepare_##name, multiply_##name },

EACH_TYPE(DEFINE)

const lam_product_kernels PER_ISA(lam_product_kernels) = {
	STRIP,
	sizeof(token_span),
	{ EACH_TYPE(ENTRY) },
};
