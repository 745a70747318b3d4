/* dot.h: quantized weights times 8-bit activations. This file defines the order of the arithmetic.
 *
 * Sums of codes are exact integers, so a CPU may form them in any way. For the types with a float
 * scale every 32 weights, a span's total starts from zero, and each run makes one step:
 *
 *	total = fma(dot * d, x_scale, total)  and, with mins,  total = fma(m, x_total, total)
 *
 * The K types and IQ4_XS stay in integers over a whole span, sub-scales included, which suits tile
 * instructions too:
 *
 *	total = fma(mins_dot, -dmin, dot * d) * x_scale
 *
 * A row's sum is its spans' totals, added in turn. */
#pragma once

#include "kernels/cpu/tile.h"
#include "kernels/cpu/token_span.h"

/* A tile's running sums over one span: floats, or with `super` integers. */
typedef struct {
	float_tile totals;
	vi dots[INT_TOKENS][STRIP_VECS];
} dot_tile;

INLINE void dot_begin(dot_tile *tile, int tokens, int vecs)
{
	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++)
			tile->totals[t][v] = vf_splat(0), tile->dots[t][v] = vi_splat(0);
}

INLINE vi group_start(lam_type_id type, activations x, int t, int group)
{
	return coding_of(type).zero ? (vi)X_WORD(x, t, starts, group) : vi_splat(0);
}

/* Takes in the dot product of token t and vector v over group g of run r. */
INLINE void dot_step(lam_type_id type, dot_tile *tile, int t, int v, vi dot, const weight_run *w,
		     activations x, int r, int g)
{
	vf *total = &tile->totals[t][v];
	if (coding_of(type).super) {
		tile->dots[t][v] += dot * w[v].scales[g];
		return;
	}
	*total = vf_fma(vf_from_int(dot) * w[v].d, (vf)X_WORD(x, t, scales, r), *total);
	if (coding_of(type).mins)
		*total = vf_fma(w[v].m, (vf)X_WORD(x, t, totals, r), *total);
}

INLINE void dot_group(lam_type_id type, dot_tile *tile, int tokens, int vecs, const weight_run *w,
		      activations x, int r, int g)
{
	const coding c = coding_of(type);
	int group = r * (RUN / c.group) + g, words = c.group / 4;
	vi dots[INT_TOKENS][STRIP_VECS];
	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++)
			dots[t][v] = vi_dot_begin(group_start(type, x, t, group), c.bits);

	UNROLLED (int i = g * words; i < (g + 1) * words; i++)
		UNROLLED (int t = 0; t < tokens; t++) {
			const int8_t *four = X_PLACE(x, t, codes, r * RUN_WORDS + i);
			UNROLLED (int v = 0; v < vecs; v++)
				dots[t][v] = vecs == 1 && !x.turned
						     ? vi_dot_bytes_at(dots[t][v], w[v].codes[i],
								       four, c.bits)
						     : vi_dot_bytes(dots[t][v], w[v].codes[i],
								    load_word(x, four), c.bits);
		}

	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++)
			dot_step(type, tile, t, v,
				 vi_dot_end(dots[t][v], group_start(type, x, t, group), c.bits), w,
				 x, r, g);
}

INLINE void dot_run(lam_type_id type, dot_tile *tile, int tokens, int vecs, const weight_run *w,
		    activations x, int r)
{
	UNROLLED (int g = 0; g < RUN / coding_of(type).group; g++)
		dot_group(type, tile, tokens, vecs, w, x, r, g);
}

/* Leaves the span's totals in the tile. */
INLINE void dot_end(lam_type_id type, dot_tile *tile, int tokens, int vecs, const weight_head *w,
		    activations x)
{
	const coding c = coding_of(type);
	UNROLLED (int t = 0; t < c.super * tokens; t++)
		UNROLLED (int v = 0; v < vecs; v++) {
			vf term = vf_from_int(tile->dots[t][v]) * w[v].d;
			vi mins = { 0 };
			UNROLLED (int i = 0; i < c.mins * LAM_SPAN / c.group / 2; i++)
				mins = vi_dot_halves(mins, w[v].mins[i], X_WORD(x, t, sums, i));
			if (c.mins)
				term = vf_fma(vf_from_int(mins), -w[v].dmin, term);
			tile->totals[t][v] = term * (vf)X_WORD(x, t, scale, 0);
		}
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

/* One token's totals for a vector of the span's rows. */
INLINE vf codes_times_one(lam_type_id type, span s, int v, size_t cols, activations x,
			  lookahead *ahead)
{
	reader in;
	dot_tile tile;
	/* Or gcc finds what the layouts have in common, does it all first, and spills it. */
	__asm__ volatile("" : "+r"(x.at), "+r"(ahead->at));
	start_reading(&in, s, v, 0);
	sub_scales sub = unpack_sub_scales(type, &in);
	dot_begin(&tile, 1, 1);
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
	dot_end(type, &tile, 1, 1, &head, x);
	return tile.totals[0][0];
}
