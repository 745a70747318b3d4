/* tile.h: the float microkernel, which serves both products and attention. */
#pragma once

#include "kernels/vec.h"

enum { MAX_TILE_ROWS = 12, MAX_TILE_VECS = STRIP_VECS > HEAD_VECS ? STRIP_VECS : HEAD_VECS };

typedef vf float_tile[MAX_TILE_ROWS][MAX_TILE_VECS];

/* sums[r] += a[r][k] * b[k], for k in order. b's rows, of f16 or f32, are `b_stride` values apart.
 */
INLINE void tile_multiply(float_tile sums, int rows, int vecs, const float *a, size_t a_stride,
			  const void *b, size_t b_stride, bool halves, size_t depth)
{
	for (size_t k = 0; k < depth; k++) {
		vf line[MAX_TILE_VECS];
		UNROLLED (int v = 0; v < vecs; v++) {
			size_t at = k * b_stride + v * LANES;
			line[v] = halves ? vf_load_halves((const uint16_t *)b + at)
					 : vf_load((const float *)b + at);
		}
		UNROLLED (int r = 0; r < rows; r++)
			UNROLLED (int v = 0; v < vecs; v++)
				sums[r][v] =
					vf_fma(vf_splat(a[r * a_stride + k]), line[v], sums[r][v]);
	}
}

/* From NULL, it loads zeros. */
INLINE void tile_load(float_tile sums, int rows, int vecs, const float *from, size_t stride)
{
	UNROLLED (int r = 0; r < rows; r++)
		UNROLLED (int v = 0; v < vecs; v++)
			sums[r][v] = from ? vf_load(from + r * stride + v * LANES) : vf_splat(0);
}

INLINE void tile_store(float_tile sums, int rows, int vecs, float *to, size_t stride)
{
	UNROLLED (int r = 0; r < rows; r++)
		UNROLLED (int v = 0; v < vecs; v++)
			vf_store(to + r * stride + v * LANES, sums[r][v]);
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
	switch (count) {                                                                           \
		TILE_CASE(1, name, most, statement)                                                \
		TILE_CASE(2, name, most, statement)                                                \
		TILE_CASE(3, name, most, statement)                                                \
		TILE_CASE(4, name, most, statement)                                                \
		TILE_CASE(5, name, most, statement)                                                \
		TILE_CASE(6, name, most, statement)                                                \
	default:                                                                                   \
		break;                                                                             \
	}
