/* dot.h: quantized weights times 8-bit activations. This file defines the order of the arithmetic.
 *
 * Sums of codes are exact integers, so a CPU may form them in any way. For the types with a float
 * scale every 32 weights, each run then makes one step:
 *
 *	sum = fma(dot * d, x_scale, sum)  and, with mins,  sum = fma(m, x_total, sum)
 *
 * The K types and IQ4_XS stay in integers over a whole span, sub-scales included, which suits tile
 * instructions too, and make one step for it:
 *
 *	sum = fma(fma(mins_dot, -dmin, dot * d), x_scale, sum) */
#pragma once

#include "base/half.h"
#include "kernels/cpu/tile.h"
#include "kernels/cpu/unpack.h"

/* 256 activations of one token. */
typedef struct {
#ifdef LAM_AMX
	_Alignas(CACHE_LINE) /* a row of a tile then lies in one line */
#endif
		int8_t codes[LAM_SPAN];
	float scales[SPAN_RUNS];    /* with `super`, only the first */
	union {			    /* the sum of each group, in the form that the type needs */
		int32_t starts[16]; /* times -zero: what its dot product starts from */
		int16_t sums[16];   /* paired like weight_head's mins */
		float totals[8];    /* times its scale */
	};
} token_span;

/* Returns the scale. Comparing bits makes a NaN the largest, so that it reaches the result. */
INLINE float round_block(const float *x, int count, int8_t *codes)
{
	vi sizes = { 0 };
	UNROLLED (int i = 0; i < count; i += LANES)
		sizes = vi_max(sizes, (vi)vf_load(x + i) & INT32_MAX);
	float largest = lam_float_of((uint32_t)vi_top(sizes));
	float inverse = largest > 0x1p-100f ? 127 / largest : 0;
	UNROLLED (int i = 0; i < count; i += LANES)
		vu_store_bytes(codes + i,
			       (vu)vf_fma(vf_load(x + i), vf_splat(inverse), vf_splat(ROUNDER)));
	return largest * (1.0f / 127);
}

/* The sum of every 16 codes. It may read a little past the last. */
INLINE void sum_codes(const int8_t *codes, int32_t sums[16])
{
	UNROLLED (int first = 0; first < 16; first += LANES) {
		vu words[ROW_BYTES / 4];
		vu_load_rows((const uint8_t *)codes + 16 * first, 16, words);
		vi sum = vi_dot_begin((vi){ 0 }, 1);
		UNROLLED (int i = 0; i < 4; i++)
			sum = vi_dot_bytes(sum, vu_splat(0x01010101), words[i], 1);
		sum = vi_dot_end(sum, (vi){ 0 }, 1);
		memcpy(sums + first, &sum, sizeof sum);
	}
}

INLINE void round_span(lam_type_id type, const float *x, size_t count, token_span *out)
{
	const coding c = coding_of(type);
	if (count < LAM_SPAN)
		memset(out, 0, sizeof *out);
	if (c.super)
		out->scales[0] = round_block(x, LAM_SPAN, out->codes);
	for (size_t r = 0; !c.super && r < count / RUN; r++)
		out->scales[r] = round_block(x + r * RUN, RUN, out->codes + r * RUN);

	int32_t sums[16];
	sum_codes(out->codes, sums);
	UNROLLED (int g = 0; g < LAM_SPAN / c.group; g++) {
		int32_t sum = c.group == 16 ? sums[g] : sums[2 * g] + sums[2 * g + 1];
		if (!c.mins)
			out->starts[g] = -c.zero * sum;
		else if (c.super)
			out->sums[g / 4 * 4 + g % 2 * 2 + g / 2 % 2] = (int16_t)sum;
		else
			out->totals[g] = out->scales[g] * (float)sum;
	}
}

/* A tile's running sums over one span: floats, or with `super` integers. */
typedef struct {
	float_tile sums;
	vi dots[INT_TOKENS][STRIP_VECS];
} dot_tile;

/* `sums` is [tokens][STRIP], and NULL in the first span. */
INLINE void dot_begin(lam_type_id type, dot_tile *tile, int tokens, int vecs, const float *sums)
{
	if (!coding_of(type).super)
		tile_load(tile->sums, tokens, vecs, sums, STRIP);
	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++)
			tile->dots[t][v] = (vi){ 0 };
}

INLINE vi group_start(coding c, const token_span *x, int group)
{
	return vi_splat(c.zero ? x->starts[group] : 0);
}

/* The step that a type without `super` makes for run r. */
INLINE void dot_step(lam_type_id type, vi dot, const weight_run *w, const token_span *x, int r,
		     vf *sum)
{
	*sum = vf_fma(vf_from_int(dot) * w->d, vf_splat(x->scales[r]), *sum);
	if (coding_of(type).mins)
		*sum = vf_fma(w->m, vf_splat(x->totals[r]), *sum);
}

/* Q2_K's codes times their scales still fit a byte, so for many tokens they are multiplied once,
 * when they are unpacked, and the sums then run on through the span. */
INLINE void dot_folded_run(dot_tile *tile, int tokens, const weight_run *w, const token_span *x,
			   int r)
{
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		UNROLLED (int t = 0; t < tokens; t++)
			UNROLLED (int v = 0; v < STRIP_VECS; v++)
				tile->dots[t][v] =
					vi_dot_bytes(tile->dots[t][v], w[v].codes[i],
						     vu_broadcast(x[t].codes + r * RUN + 4 * i), 6);
}

INLINE void fold_scales(weight_run *w)
{
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		w->codes[i] *= (vu)w->scales[i / 4];
	w->scales[0] = w->scales[1] = vi_splat(1);
}

/* Group g of run r. */
INLINE void dot_group(lam_type_id type, dot_tile *tile, int tokens, int vecs, const weight_run *w,
		      const token_span *x, int r, int g)
{
	const coding c = coding_of(type);
	int group = r * (RUN / c.group) + g, words = c.group / 4;
	vi dots[INT_TOKENS][STRIP_VECS];
	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++)
			dots[t][v] = vi_dot_begin(group_start(c, x + t, group), c.bits);

	UNROLLED (int i = g * words; i < (g + 1) * words; i++)
		UNROLLED (int t = 0; t < tokens; t++) {
			const int8_t *four = x[t].codes + r * RUN + 4 * i;
			UNROLLED (int v = 0; v < vecs; v++)
				dots[t][v] = vecs == 1 ? vi_dot_bytes_at(dots[t][v], w[v].codes[i],
									 four, c.bits)
						       : vi_dot_bytes(dots[t][v], w[v].codes[i],
								      vu_broadcast(four), c.bits);
		}

	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++) {
			vi dot = vi_dot_end(dots[t][v], group_start(c, x + t, group), c.bits);
			if (c.super)
				tile->dots[t][v] += dot * w[v].scales[g];
			else
				dot_step(type, dot, &w[v], x + t, r, &tile->sums[t][v]);
		}
}

INLINE void dot_run(lam_type_id type, dot_tile *tile, int tokens, int vecs, const weight_run *w,
		    const token_span *x, int r)
{
	UNROLLED (int g = 0; g < RUN / coding_of(type).group; g++)
		dot_group(type, tile, tokens, vecs, w, x, r, g);
}

INLINE void dot_end(lam_type_id type, dot_tile *tile, int tokens, int vecs, const weight_head *w,
		    const token_span *x, const float *before, float *sums)
{
	const coding c = coding_of(type);
	if (c.super) {
		tile_load(tile->sums, tokens, vecs, before, STRIP);
		UNROLLED (int t = 0; t < tokens; t++)
			UNROLLED (int v = 0; v < vecs; v++) {
				vf term = vf_from_int(tile->dots[t][v]) * w[v].d;
				vi mins = { 0 };
				UNROLLED (int i = 0; i < c.mins * LAM_SPAN / c.group / 2; i++)
					mins = vi_dot_halves(mins, w[v].mins[i],
							     vu_broadcast(x[t].sums + 2 * i));
				if (c.mins)
					term = vf_fma(vf_from_int(mins), -w[v].dmin, term);
				tile->sums[t][v] =
					vf_fma(term, vf_splat(x[t].scales[0]), tile->sums[t][v]);
			}
	}
	tile_store(tile->sums, tokens, vecs, sums, STRIP);
}

INLINE bool has_run(lam_type_id type, size_t cols, int r)
{
	return coding_of(type).super || (size_t)r * RUN < cols;
}

/* Run r's share of the cache lines that a vector of rows takes. */
INLINE int run_lines(lam_type_id type, int r)
{
	int lines = (int)lam_ceil_div((size_t)coding_of(type).span_bytes * LANES, CACHE_LINE);
	return lines * (r + 1) / SPAN_RUNS - lines * r / SPAN_RUNS;
}

/* One token's product with a vector of the span's rows. */
INLINE void codes_times_one(lam_type_id type, span s, int v, size_t cols, const token_span *x,
			    lookahead *ahead, const float *before, float *sums)
{
	reader in;
	dot_tile tile;
	start_reading(&in, s, v, 0);
	sub_scales sub = unpack_sub_scales(type, &in);
	dot_begin(type, &tile, 1, 1, before);
	UNROLLED (int r = 0; r < SPAN_RUNS; r++) {
		if (!has_run(type, cols, r))
			break;
		weight_run run;
		prefetch(ahead, run_lines(type, r));
		unpack_run(type, &in, &sub, r, &run);
		dot_run(type, &tile, 1, 1, &run, x, r);
	}
	weight_head head;
	unpack_head(type, &in, &sub, &head);
	dot_end(type, &tile, 1, 1, &head, x, before, sums);
}

typedef struct {
	weight_run runs[SPAN_RUNS][STRIP_VECS];
	weight_head heads[STRIP_VECS];
} unpacked_codes;

/* A vector of the span's rows becomes vector `to` of the strip's. */
INLINE void keep_codes(lam_type_id type, span s, int v, size_t cols, lookahead *ahead,
		       unpacked_codes *out, int to)
{
	reader in;
	start_reading(&in, s, v, 0);
	sub_scales sub = unpack_sub_scales(type, &in);
	UNROLLED (int r = 0; r < SPAN_RUNS; r++) {
		if (!has_run(type, cols, r))
			break;
		prefetch(ahead, run_lines(type, r));
		unpack_run(type, &in, &sub, r, &out->runs[r][to]);
		if (type == LAM_Q2_K)
			fold_scales(&out->runs[r][to]);
	}
	unpack_head(type, &in, &sub, &out->heads[to]);
}

INLINE void codes_times_tile(lam_type_id type, int tokens, const unpacked_codes *w, size_t cols,
			     const token_span *x, const float *before, float *sums,
			     lookahead *ahead)
{
	dot_tile tile;
	dot_begin(type, &tile, tokens, STRIP_VECS, before);
	for (int r = 0; r < (int)(cols / RUN); r++) {
		prefetch(ahead, TILE_PREFETCHES / SPAN_RUNS);
		if (type == LAM_Q2_K)
			dot_folded_run(&tile, tokens, w->runs[r], x, r);
		else
			dot_run(type, &tile, tokens, STRIP_VECS, w->runs[r], x, r);
	}
	dot_end(type, &tile, tokens, STRIP_VECS, w->heads, x, before, sums);
}
