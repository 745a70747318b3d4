/* dot_tile.h: dot.h for many tokens, which share weights that were unpacked once. That pays for two
 * ways to form the same integers with fewer multiplications. */
#pragma once

#include "kernels/cpu/dot.h"

/* Folding: where a code times its scale still fits a byte, they are multiplied when they are
 * unpacked, and the sums then run on through the span. A word's four bytes go at once. */
INLINE void fold_scales(lam_type_id type, weight_run *w)
{
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		w->codes[i] =
			(w->codes[i] - 0x01010101u * coding_of(type).zero) * (vu)w->scales[i / 4] +
			0x01010101u * unpacked_zero(type);
	w->scales[0] = w->scales[1] = vi_splat(1);
}

INLINE void dot_folded_run(dot_tile *tile, int tokens, const weight_run *w, activations x, int r)
{
	UNROLLED (int i = 0; i < RUN_WORDS; i++)
		UNROLLED (int t = 0; t < tokens; t++)
			UNROLLED (int v = 0; v < STRIP_VECS; v++)
				tile->dots[t][v] = vi_dot_bytes(tile->dots[t][v], w[v].codes[i],
								X_CODES(x, t, r, i), 6);
}

/* Crossing, which is Winograd's inner product, suits a CPU that adds beside its multipliers:
 *
 *	a x + b y = (a + y) (b + x) - a b - x y
 *
 * The last two terms are found once for a row and once for a token. The first six words of a run
 * are crossed in pairs, which gives both kinds of pipe as much to do. a + y is made unsigned. */
INLINE void cross_weights(weight_run *w)
{
	vi crossing = { 0 };
	UNROLLED (int i = 0; i < CROSSED; i += 2) {
		w->codes[i] |= 0x80808080;
		crossing = vi_dot_bytes(crossing, w->codes[i], w->codes[i + 1], 8);
	}
	w->crossing = crossing;
}

INLINE vu add_bytes(vu a, vu b)
{
	typedef uint8_t bytes __attribute__((vector_size(sizeof a)));
	return (vu)((bytes)a + (bytes)b);
}

INLINE void dot_crossed_run(lam_type_id type, dot_tile *tile, int tokens, const weight_run *w,
			    activations x, int r)
{
	static const int order[] = { 0, 6, 2, 7, 4 }; /* which spreads the additions */
	vi dots[INT_TOKENS][STRIP_VECS];
	UNROLLED (int step = 0; step < RUN_WORDS - CROSSED / 2; step++)
		UNROLLED (int t = 0; t < tokens; t++)
			UNROLLED (int v = 0; v < STRIP_VECS; v++) {
				int i = order[step];
				vu left = w[v].codes[i], right = X_CODES(x, t, r, i);
				if (step == 0)
					dots[t][v] =
						(vi)X_WORD(x, t, crossed_starts, r) - w[v].crossing;
				if (i < CROSSED) {
					left = add_bytes(left, X_CODES(x, t, r, i + 1));
					right = add_bytes(right, w[v].codes[i + 1]);
				}
				dots[t][v] = vi_dot_bytes(dots[t][v], left, right, 8);
			}
	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < STRIP_VECS; v++)
			dot_step(type, tile, t, v, dots[t][v], w, x, r, 0);
}

typedef struct {
	weight_run runs[SPAN_RUNS][STRIP_VECS];
	weight_head heads[STRIP_VECS];
} unpacked_codes;

/* A vector of the span's rows becomes vector `to` of the strip's. */
INLINE void keep_codes(lam_type_id type, bool crossed, span s, int v, size_t cols, lookahead *ahead,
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
		if (can_fold(type))
			fold_scales(type, &out->runs[r][to]);
		else if (crossed)
			cross_weights(&out->runs[r][to]);
	}
	unpack_head(type, &in, &sub, &out->heads[to]);
}

INLINE void codes_times_tile(lam_type_id type, bool crossed, int tokens, const unpacked_codes *w,
			     size_t cols, activations x, const float *before, float *sums,
			     lookahead *ahead)
{
	dot_tile tile;
	dot_begin(&tile, tokens, STRIP_VECS);
	if (can_fold(type) && unpacked_zero(type))
		UNROLLED (int t = 0; t < tokens; t++)
			UNROLLED (int v = 0; v < STRIP_VECS; v++)
				tile.dots[t][v] = (vi)X_WORD(x, t, folded_start, 0);
	for (int r = 0; r < (int)(cols / RUN); r++) {
		prefetch(ahead, TILE_PREFETCHES / SPAN_RUNS);
		if (can_fold(type))
			dot_folded_run(&tile, tokens, w->runs[r], x, r);
		else if (crossed)
			dot_crossed_run(type, &tile, tokens, w->runs[r], x, r);
		else
			dot_run(type, &tile, tokens, STRIP_VECS, w->runs[r], x, r);
	}
	dot_end(type, &tile, tokens, STRIP_VECS, w->heads, x);
	add_to_sums(tile.totals, tokens, before, sums);
}
