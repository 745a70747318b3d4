/* amx.h: dot.h's integer sums for 16 tokens at once, on Intel's matrix tiles. The steps in floats
 * are dot.h's own, so the bits are too.
 *
 * A tile of weights is words of a row in each lane, which is how they are unpacked anyway. Types
 * with a float scale every 32 weights take one tile product for each run. For a `super` type each
 * weight is multiplied by its sub-scale beforehand, and split into a low and a high byte, so that
 * the tiles can sum a whole span.
 *
 * The instructions are in assembly: gcc 12's intrinsics do not say which memory they touch. */
#pragma once

#include "kernels/cpu/dot_tile.h"

enum { AMX_TOKENS = 16, AMX_STEP = 4 /* tokens that dot.h then takes at once */ };

/* Tiles 0 to 3 hold sums, 4 and 5 tokens, and 6 and 7 weights. */
/* clang-format off */
#define TILE_ZERO(t) __asm__ volatile("tilezero %%tmm" #t ::)
#define TILE_LOAD(t, from, stride) \
	__asm__ volatile("tileloadd (%0,%1,1), %%tmm" #t :: "r"(from), "r"(stride) : "memory")
#define TILE_STORE(t, to) \
	__asm__ volatile("tilestored %%tmm" #t ", (%0,%1,1)" :: "r"(to), "r"(sizeof(vi)) : "memory")
/* `signs` is "su" for unsigned weights and "ss" for signed ones. */
#define TILE_DOT(signs, sums, tokens, weights) \
	__asm__ volatile("tdpb" signs "d %%tmm" #weights ", %%tmm" #tokens ", %%tmm" #sums ::)
/* clang-format on */

INLINE void amx_begin(lam_type_id type)
{
	const int depth = coding_of(type).super ? 2 * RUN : RUN;
	struct {
		uint8_t palette, reserved[15];
		uint16_t bytes[16];
		uint8_t rows[16];
	} shapes = { .palette = 1 };
	for (int t = 0; t < 8; t++) {
		shapes.bytes[t] = (uint16_t)(t == 4 || t == 5 ? depth : (int)sizeof(vi));
		shapes.rows[t] = (uint8_t)(t < 6 ? AMX_TOKENS : depth / 4);
	}
	__asm__ volatile("ldtilecfg %0" ::"m"(shapes));
}

/* So that the system need not save the tiles. */
INLINE void amx_end(void)
{
	__asm__ volatile("tilerelease");
}

typedef struct {
	vu low[STRIP_VECS][LAM_SPAN / 4], high[STRIP_VECS][LAM_SPAN / 4];
} scaled_codes;

INLINE void amx_scale_codes(lam_type_id type, const unpacked_codes *w, scaled_codes *out)
{
	typedef uint16_t shorts __attribute__((vector_size(sizeof(vu))));
	const coding c = coding_of(type);
	const uint16_t zero = (uint16_t)unpacked_zero(type);
	for (int r = 0; r < SPAN_RUNS; r++)
		UNROLLED (int v = 0; v < STRIP_VECS; v++)
			UNROLLED (int i = 0; i < RUN_WORDS; i++) {
				const weight_run *run = &w->runs[r][v];
				vu scale = (vu)run->scales[4 * i / c.group];
				shorts twice = (shorts)(scale << 16 | (scale & 0xffff));
				shorts even = (((shorts)run->codes[i] & 255) - zero) * twice;
				shorts odd = (((shorts)run->codes[i] >> 8) - zero) * twice;
				out->low[v][r * RUN_WORDS + i] = (vu)((even & 255) | odd << 8);
				out->high[v][r * RUN_WORDS + i] = (vu)(even >> 8 | (odd & 0xff00));
			}
}

INLINE void amx_super(lam_type_id type, const unpacked_codes *w, const scaled_codes *scaled,
		      const token_span *x, const float *before, float *sums, lookahead *ahead)
{
	vi low[STRIP_VECS][AMX_TOKENS], high[STRIP_VECS][AMX_TOKENS];
	TILE_ZERO(0);
	TILE_ZERO(1);
	TILE_ZERO(2);
	TILE_ZERO(3);
	for (int k = 0; k < LAM_SPAN; k += 2 * RUN) {
		TILE_LOAD(4, x->codes + k, sizeof *x);
		TILE_LOAD(6, &scaled->low[0][k / 4], sizeof(vu));
		TILE_DOT("su", 0, 4, 6);
		TILE_LOAD(7, &scaled->high[0][k / 4], sizeof(vu));
		TILE_DOT("ss", 1, 4, 7);
		TILE_LOAD(6, &scaled->low[1][k / 4], sizeof(vu));
		TILE_DOT("su", 2, 4, 6);
		TILE_LOAD(7, &scaled->high[1][k / 4], sizeof(vu));
		TILE_DOT("ss", 3, 4, 7);
	}
	TILE_STORE(0, low[0]);
	TILE_STORE(1, high[0]);
	TILE_STORE(2, low[1]);
	TILE_STORE(3, high[1]);

	for (int first = 0; first < AMX_TOKENS; first += AMX_STEP) {
		dot_tile tile;
		prefetch(ahead, TILE_PREFETCHES * AMX_STEP / AMX_TOKENS);
		UNROLLED (int t = 0; t < AMX_STEP; t++)
			UNROLLED (int v = 0; v < STRIP_VECS; v++)
				tile.dots[t][v] = high[v][first + t] * 256 + low[v][first + t];
		dot_end(type, &tile, AMX_STEP, STRIP_VECS, w->heads, (activations){ x + first });
		add_to_sums(tile.totals, AMX_STEP, before ? before + first * STRIP : NULL,
			    sums + first * STRIP);
	}
}

/* Runs take turns on two sets of tiles, so that one is stored while the other multiplies. */
#define AMX_RUN(r, left, right, tokens)                                                            \
	do {                                                                                       \
		TILE_ZERO(left);                                                                   \
		TILE_ZERO(right);                                                                  \
		TILE_LOAD(tokens, x->codes + (r)*RUN, sizeof *x);                                  \
		TILE_LOAD(6, w->runs[r][0].codes, sizeof(vu));                                     \
		TILE_DOT("su", left, tokens, 6);                                                   \
		TILE_LOAD(7, w->runs[r][1].codes, sizeof(vu));                                     \
		TILE_DOT("su", right, tokens, 7);                                                  \
	} while (0)

INLINE void amx_runs(lam_type_id type, const unpacked_codes *w, int runs, const token_span *x,
		     const float *before, float *sums, lookahead *ahead)
{
	vi dots[SPAN_RUNS][STRIP_VECS][AMX_TOKENS];
	UNROLLED (int r = 0; r <= SPAN_RUNS; r++) {
		if (r < runs && r % 2 == 0)
			AMX_RUN(r, 0, 1, 4);
		else if (r < runs)
			AMX_RUN(r, 2, 3, 5);
		if (r <= runs && r % 2) {
			TILE_STORE(0, dots[r - 1][0]);
			TILE_STORE(1, dots[r - 1][1]);
		} else if (r <= runs && r > 0) {
			TILE_STORE(2, dots[r - 1][0]);
			TILE_STORE(3, dots[r - 1][1]);
		}
	}

	for (int first = 0; first < AMX_TOKENS; first += AMX_STEP) {
		dot_tile tile;
		prefetch(ahead, TILE_PREFETCHES * AMX_STEP / AMX_TOKENS);
		activations own = { x + first };
		dot_begin(&tile, AMX_STEP, STRIP_VECS);
		for (int r = 0; r < runs; r++)
			UNROLLED (int t = 0; t < AMX_STEP; t++)
				UNROLLED (int v = 0; v < STRIP_VECS; v++)
					dot_step(type, &tile, t, v,
						 dots[r][v][first + t] +
							 group_start(type, own, t, r),
						 w->runs[r], own, r, 0);
		add_to_sums(tile.totals, AMX_STEP, before ? before + first * STRIP : NULL,
			    sums + first * STRIP);
	}
}

INLINE void amx_times_tile(lam_type_id type, const unpacked_codes *w, const scaled_codes *scaled,
			   size_t cols, const token_span *x, const float *before, float *sums,
			   lookahead *ahead)
{
	/* A tile load that misses the cache holds up all the tiles. */
	for (size_t byte = 0; byte < AMX_TOKENS * sizeof *x; byte += CACHE_LINE)
		prefetch_now((const char *)(x + AMX_TOKENS) + byte);
	if (coding_of(type).super)
		amx_super(type, w, scaled, x, before, sums, ahead);
	else
		amx_runs(type, w, (int)(cols / RUN), x, before, sums, ahead);
}
