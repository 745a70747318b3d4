/* product.c: a strip of a matrix times some tokens, span by span.
 *
 * For several tokens a span's weights are unpacked once, into the first-level cache, and all the
 * tokens pass them in tiles. For one token they go from their bytes straight into the sums. Both
 * make the same steps in the same order: dot.h's for quantized weights, and floats.h's for others.
 */
#include "kernels/cpu/dot.h"
#include "kernels/cpu/floats.h"
#include "kernels/cpu/functions.h"
#ifdef LAM_AMX
#include "kernels/cpu/amx.h"
#endif

/* How many bytes ahead one token prefetches: what arrives must stay in the first-level cache. */
enum { LEAD = 8 << 10 };

typedef union {
	unpacked_codes codes;
	unpacked_floats floats;
} unpacked_span;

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
			copy_span(x + col, count, (float *)spans);
	}
}

INLINE void finish_rows(const lam_strip *s, size_t first, size_t count, size_t rows, bool gated,
			lam_activation how)
{
	const float *bias = s->bias, *gate = s->gate, *sums = s->sums;
	size_t row = s->row, stride = s->y_stride;
	float *out = s->y + first * stride + row;
	for (size_t t = first; t < first + count; t++, out += stride)
		UNROLLED (size_t i = 0; i < STRIP; i += LANES) {
			if (i >= rows)
				break;
			vf y = vf_load(sums + t * STRIP + i);
			if (bias)
				y += vf_load_some(bias + row + i, rows - i);
			if (gated)
				y *= vf_activate(how, vf_load(gate + t * STRIP + i));
			vf_store_some(out + i, y, rows - i);
		}
}

/* The common cases get loops without tests. */
static void finish(const lam_strip *s, size_t first, size_t count)
{
	size_t rows = LAM_MIN(s->matrix->rows - s->row, (size_t)STRIP);
	if (rows == STRIP && !s->gate)
		finish_rows(s, first, count, STRIP, false, LAM_SILU);
	else if (rows == STRIP && s->activation == LAM_SILU)
		finish_rows(s, first, count, STRIP, true, LAM_SILU);
	else
		finish_rows(s, first, count, rows, s->gate, s->activation);
}

/* Of 16 rows, where they lie together. */
INLINE size_t panel_bytes(const lam_matrix *m)
{
	return m->stride * (m->layout == LAM_ROWS ? LAM_PANEL_ROWS : m->layout == LAM_PANELS);
}

/* Prefetches from `far` bytes into the strip, which may be in the next one. */
INLINE lookahead look_at(const lam_strip *s, size_t far, int repeats)
{
	size_t size = STRIP_PANELS * panel_bytes(s->matrix);
	const uint8_t *own = s->matrix->data + s->row / STRIP * size;
	return (lookahead){ far < size ? own + far : s->ahead + (far - size), CACHE_LINE, repeats };
}

/* Reads the strip's bytes in their own order. */
INLINE void one_token_along_rows(lam_type_id type, const lam_strip *s)
{
	const lam_matrix *m = s->matrix;
	size_t rows = LAM_MIN(m->rows - s->row, (size_t)STRIP),
	       lead = LAM_MIN(STRIP * m->stride, (size_t)LEAD);
	vf slots[LANES][SUM_VECS] = { 0 };
	memset(s->sums, 0, STRIP * sizeof *s->sums);
	for (size_t row = 0, col = 0; row < rows;) {
		size_t owners[LANES], count = 0;
		for (; count < LANES && row < rows; count++) {
			size_t at = row * m->stride + col * float_bytes(type);
			lookahead ahead = look_at(s, at + lead, 0);
			row_times_one(type, m->data + s->row * m->stride + at, m->cols - col,
				      (const float *)(s->x + col / LAM_SPAN * s->x_stride), &ahead,
				      slots[count]);
			owners[count] = row;
			col += LAM_SPAN;
			if (col >= m->cols)
				row++, col = 0;
		}
		vf totals = add_slots_across(slots);
		for (size_t i = 0; i < count; i++)
			s->sums[owners[i]] += totals[i];
	}
}

/* A panel in GGUF order is read across its rows, so all of the next is fetched meanwhile. */
INLINE void one_token_by_panel(lam_type_id type, const lam_strip *s, size_t panel)
{
	const lam_matrix *m = s->matrix;
	size_t lead = m->layout == LAM_ROWS ? panel_bytes(m) + LEAD / 2 : LEAD;
	size_t far = panel * panel_bytes(m) + lead,
	       step = lam_type_size(m->type, LAM_SPAN) * LAM_PANEL_ROWS;
	span_buffer buffer;
	for (size_t col = 0; col < m->cols; col += LAM_SPAN, far += step) {
		size_t cols = LAM_MIN(m->cols - col, (size_t)LAM_SPAN);
		lookahead ahead = look_at(s, far, 2);
		const void *x = s->x + col / LAM_SPAN * s->x_stride;
		span w = find_span(m, type, (size_t)coding_of(type).span_bytes,
				   s->row + panel * LAM_PANEL_ROWS, col, &buffer);
		for (int v = 0; v < PANEL_VECS; v++) {
			float *sums = s->sums + panel * LAM_PANEL_ROWS + v * LANES;
			if (coding_of(type).bits)
				EITHER_LAYOUT(w, codes_times_one(type, w, v, cols, x, &ahead,
								 col ? sums : NULL, sums));
			else
				vf_store(sums,
					 (col ? vf_load(sums) : vf_splat(0)) +
						 floats_times_one(type, w, v, cols, x, &ahead));
		}
	}
}

INLINE void one_token(lam_type_id type, const lam_strip *s)
{
	const lam_matrix *m = s->matrix;
	if (!coding_of(type).bits && m->type == &lam_types[type] && m->layout == LAM_ROWS &&
	    m->cols % SUM_SLOTS == 0)
		one_token_along_rows(type, s);
	else
		for (size_t p = 0; p < STRIP_PANELS && s->row + p * LAM_PANEL_ROWS < m->rows; p++)
			one_token_by_panel(type, s, p);
	if (s->y)
		finish(s, 0, 1);
}

INLINE void unpack_span(lam_type_id type, const lam_strip *s, size_t col, size_t cols,
			lookahead *ahead, unpacked_span *out)
{
	span_buffer buffer;
	for (int p = 0; p < STRIP_PANELS; p++) {
		span w = find_span(s->matrix, type, (size_t)coding_of(type).span_bytes,
				   s->row + p * LAM_PANEL_ROWS, col, &buffer);
		for (int v = 0; v < PANEL_VECS; v++)
			if (coding_of(type).bits)
				EITHER_LAYOUT(w, keep_codes(type, w, v, cols, ahead, &out->codes,
							    p * PANEL_VECS + v));
			else
				EITHER_LAYOUT(w, keep_floats(type, w, v, cols, ahead, out->floats,
							     p * PANEL_VECS + v));
	}
}

/* One copy serves all the float types. */
static void float_tile_of(size_t tokens, const unpacked_floats w, size_t cols, const float *x,
			  const float *before, float *sums, lookahead *shared)
{
	lookahead ahead = { shared->at, shared->pace };
	size_t depth = lam_ceil_div(cols, SUM_SLOTS);
	if (tokens == FLOAT_TOKENS && cols == LAM_SPAN)
		floats_times_tile(FLOAT_TOKENS, w, LAM_SPAN / SUM_SLOTS, x, before, sums, &ahead);
	else
		WITH_CONSTANT(TOKENS, tokens, FLOAT_TOKENS,
			      floats_times_tile(TOKENS, w, depth, x, before, sums, &ahead));
	shared->at = ahead.at;
}

/* Some tokens' pass over one span. */
typedef struct {
	size_t first, count;
	const void *x;
	const float *before;
	float *sums;
	bool last; /* their results then go to y, where the stores hide behind the next tile */
} pass;

INLINE pass begin_pass(lam_type_id type, const lam_strip *s, size_t col, size_t first, size_t most)
{
	float *sums = s->sums + first * STRIP;
	pass p = { first,
		   LAM_MIN(s->tokens - first, most),
		   s->x + col / LAM_SPAN * s->x_stride + first * prepared_size(type),
		   col ? sums : NULL,
		   sums,
		   s->y && col + LAM_SPAN >= s->matrix->cols };
	for (size_t t = first; p.last && t < first + p.count; t++)
		UNROLLED (int panel = 0; panel < STRIP_PANELS; panel++)
			prefetch_now(s->y + t * s->y_stride + s->row + panel * LAM_PANEL_ROWS);
	return p;
}

INLINE void end_pass(const lam_strip *s, const pass *p)
{
	if (p->last)
		finish(s, p->first, p->count);
}

#ifdef LAM_AMX
enum { TOKEN_UNIT = AMX_TOKENS };

/* Returns how many of the tokens it took. */
INLINE size_t pass_on_amx(lam_type_id type, const lam_strip *s, size_t col, size_t cols,
			  const unpacked_codes *w, lookahead *ahead)
{
	size_t tokens = coding_of(type).bits ? s->tokens / AMX_TOKENS * AMX_TOKENS : 0;
	scaled_codes scaled;
	if (tokens && col == 0)
		amx_begin(type);
	if (tokens && coding_of(type).super)
		amx_scale_codes(type, w, &scaled);
	for (size_t t = 0; t < tokens; t += AMX_TOKENS) {
		pass p = begin_pass(type, s, col, t, AMX_TOKENS);
		amx_times_tile(type, w, &scaled, cols, p.x, p.before, p.sums, ahead);
		end_pass(s, &p);
	}
	if (tokens && col + cols == s->matrix->cols)
		amx_end();
	return tokens;
}
#else
enum { TOKEN_UNIT = INT_TOKENS };
#define pass_on_amx(...) 0
#endif

INLINE void many_tokens(lam_type_id type, const lam_strip *s)
{
	const coding c = coding_of(type);
	const size_t height = c.bits ? INT_TOKENS : FLOAT_TOKENS;
	size_t tiles = lam_ceil_div(s->tokens, c.bits ? TOKEN_UNIT : FLOAT_TOKENS);
	/* Unpacking takes about as long as a tile, and prefetches what the tiles leave. */
	size_t bytes = lam_type_size(s->matrix->type, LAM_SPAN) * STRIP;
	size_t tile_pace =
		LAM_MIN(lam_ceil_div(bytes, (tiles + 1) * TILE_PREFETCHES), (size_t)CACHE_LINE);
	size_t left = bytes - LAM_MIN(bytes, tiles * TILE_PREFETCHES * tile_pace);
	size_t unpack_pace = lam_ceil_div(left, (size_t)c.span_bytes * STRIP / CACHE_LINE);
	lookahead ahead;
	unpacked_span w;
	for (size_t col = 0; col < s->matrix->cols; col += LAM_SPAN) {
		size_t cols = LAM_MIN(s->matrix->cols - col, (size_t)LAM_SPAN);
		ahead = (lookahead){ s->ahead + col / LAM_SPAN * bytes, unpack_pace };
		unpack_span(type, s, col, cols, &ahead, &w);
		ahead.pace = tile_pace;
		for (size_t t = pass_on_amx(type, s, col, cols, &w.codes, &ahead); t < s->tokens;) {
			/* A low tile waits on its latencies, so the last two are made equal. */
			size_t rest = s->tokens - t;
			pass p = begin_pass(type, s, col, t,
					    rest > height ? LAM_MIN(height, (rest + 1) / 2) : rest);
			t += p.count;
			if (c.bits)
				WITH_CONSTANT(TOKENS, p.count, INT_TOKENS,
					      codes_times_tile(type, TOKENS, &w.codes, cols, p.x,
							       p.before, p.sums, &ahead));
			else
				float_tile_of(p.count, w.floats, cols, p.x, p.before, p.sums,
					      &ahead);
			end_pass(s, &p);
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
	static void one_##name(const lam_strip *strip)                                             \
	{                                                                                          \
		one_token(LAM_##name, strip);                                                      \
	}                                                                                          \
	static void many_##name(const lam_strip *strip)                                            \
	{                                                                                          \
		many_tokens(LAM_##name, strip);                                                    \
	}
#define ENTRY(name) [LAM_##name] = { prepare_##name, one_##name, many_##name },

EACH_TYPE(DEFINE)

const lam_product_kernels PER_ISA(lam_product_kernels) = {
	STRIP,
	TOKEN_UNIT,
	sizeof(token_span),
	{ EACH_TYPE(ENTRY) },
};
