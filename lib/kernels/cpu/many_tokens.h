/* many_tokens.h: a strip times several tokens. Each span's weights are unpacked once, into the
 * first-level cache, and all the tokens pass them in tiles. */
#pragma once

#include "kernels/cpu/dot_tile.h"
#include "kernels/cpu/finish.h"
#include "kernels/cpu/floats.h"
#ifdef LAM_AMX
#include "kernels/cpu/amx.h"
#endif

typedef union {
	unpacked_codes codes;
	unpacked_floats floats;
} unpacked_span;

INLINE size_t prepared_size(lam_type_id type)
{
	return coding_of(type).bits ? sizeof(token_span) : LAM_SPAN * sizeof(float);
}

INLINE void unpack_span(lam_type_id type, bool crossed, const lam_strip *s, size_t col, size_t cols,
			lookahead *ahead, unpacked_span *out)
{
	span_buffer buffer;
	for (int p = 0; p < STRIP_PANELS; p++) {
		span w = find_span(s->matrix, type, (size_t)coding_of(type).span_bytes,
				   s->row + p * LAM_PANEL_ROWS, col, &buffer);
		for (int v = 0; v < PANEL_VECS; v++)
			if (coding_of(type).bits)
				EITHER_LAYOUT(w, keep_codes(type, crossed, w, v, cols, ahead,
							    &out->codes, p * PANEL_VECS + v));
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

INLINE void many_tokens(lam_type_id type, bool crossed, const lam_strip *s)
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
		unpack_span(type, crossed, s, col, cols, &ahead, &w);
		ahead.pace = tile_pace;
		for (size_t t = pass_on_amx(type, s, col, cols, &w.codes, &ahead); t < s->tokens;) {
			/* A low tile waits on its latencies, so the last two are made equal. */
			size_t rest = s->tokens - t;
			pass p = begin_pass(type, s, col, t,
					    rest > height ? LAM_MIN(height, (rest + 1) / 2) : rest);
			t += p.count;
			if (c.bits)
				WITH_CONSTANT(TOKENS, p.count, INT_TOKENS,
					      codes_times_tile(type, crossed, TOKENS, &w.codes,
							       cols, (activations){ p.x }, p.before,
							       p.sums, &ahead));
			else
				float_tile_of(p.count, w.floats, cols, p.x, p.before, p.sums,
					      &ahead);
			end_pass(s, &p);
		}
	}
}
