/* tile.h: the float microkernel, which serves both products and attention. */
#pragma once

#include "kernels/vec.h"

enum {
	STRIP = STRIP_VECS * LANES, /* rows */
	STRIP_PANELS = STRIP / 16,
	TILE_PREFETCHES = 48, /* in a tile's pass over a span */
	MAX_TILE_ROWS = 6,
	MAX_TILE_VECS = STRIP_VECS > HEAD_VECS ? STRIP_VECS : HEAD_VECS,
};

typedef vf float_tile[MAX_TILE_ROWS][MAX_TILE_VECS];

/* Sums of either kind. Casts between the two would cost gcc its registers. */
typedef struct {
	float_tile real;
	vi whole[MAX_TILE_ROWS][MAX_TILE_VECS];
} any_tile;

/* a[r][k] is at[r * stride + k * step]. */
typedef struct {
	const float *at;
	size_t stride, step;
} tile_operand;

/* b[k] starts at at[k * stride]. It may prefetch the same places from `next` on. */
typedef struct {
	const float *at;
	size_t stride;
	bool prefetches;
	const float *next;
} tile_lines;

INLINE void load_line(vu line[MAX_TILE_VECS], int vecs, tile_lines b, size_t k)
{
	UNROLLED (int v = 0; v < vecs; v++) {
		line[v] = vu_load(b.at + k * b.stride + v * LANES);
		if (b.prefetches && v * LANES % 16 == 0)
			prefetch_now(b.next + k * b.stride + v * LANES);
	}
}

/* sums[r] += a[r][k] * b[k], for k in order. With `pairs`, each word of a and b holds two 16-bit
 * integers, and the sums are integers. */
INLINE void tile_multiply(any_tile *sums, int rows, int vecs, bool pairs, tile_operand a,
			  tile_lines b, size_t depth)
{
	for (size_t k = 0; k < depth; k++) {
		vu line[MAX_TILE_VECS];
		load_line(line, vecs, b, k);
		UNROLLED (int r = 0; r < rows; r++) {
			vu word = vu_broadcast(a.at + r * a.stride + k * a.step);
			UNROLLED (int v = 0; v < vecs; v++)
				if (pairs)
					sums->whole[r][v] =
						vi_dot_halves(sums->whole[r][v], word, line[v]);
				else
					sums->real[r][v] =
						vf_fma((vf)word, (vf)line[v], sums->real[r][v]);
		}
	}
}

INLINE void tile_clear(any_tile *sums, int rows, int vecs)
{
	UNROLLED (int r = 0; r < rows; r++)
		UNROLLED (int v = 0; v < vecs; v++)
			sums->real[r][v] = vf_splat(0), sums->whole[r][v] = vi_splat(0);
}

INLINE void tile_add(float_tile sums, float_tile more, int rows, int vecs)
{
	UNROLLED (int r = 0; r < rows; r++)
		UNROLLED (int v = 0; v < vecs; v++)
			sums[r][v] += more[r][v];
}

INLINE void tile_store(float_tile sums, int rows, int vecs, float *to, size_t stride)
{
	UNROLLED (int r = 0; r < rows; r++)
		UNROLLED (int v = 0; v < vecs; v++)
			vf_store(to + r * stride + v * LANES, sums[r][v]);
}

/* Adds a span's totals to a strip's sums, [tokens][STRIP]. `before` is NULL in the first span. */
INLINE void add_to_sums(float_tile totals, int tokens, const float *before, float *sums)
{
	UNROLLED (int t = 0; t < tokens; t++)
		UNROLLED (int v = 0; v < STRIP_VECS; v++) {
			int at = t * STRIP + v * LANES;
			vf_store(sums + at,
				 (before ? vf_load(before + at) : vf_splat(0)) + totals[t][v]);
		}
}

/* Runs `statement` with the constant `name` equal to `count`, which is from 1 to `most`, so that
 * each height of tile gets code of its own. */
#define TILE_CASE(n, name, most, statement)                                                        \
	case n:                                                                                    \
		if ((n) <= (most)) {                                                               \
			enum { name = (n) }; /* NOLINT(bugprone-macro-parentheses) */              \
			statement;                                                                 \
		}                                                                                  \
		break;
#define WITH_CONSTANT(name, count, most, statement)                                                \
	do {                                                                                       \
		switch (count) {                                                                   \
			TILE_CASE(1, name, most, statement)                                        \
			TILE_CASE(2, name, most, statement)                                        \
			TILE_CASE(3, name, most, statement)                                        \
			TILE_CASE(4, name, most, statement)                                        \
			TILE_CASE(5, name, most, statement)                                        \
			TILE_CASE(6, name, most, statement)                                        \
		default:                                                                           \
			break;                                                                     \
		}                                                                                  \
	} while (0)
