/* fit.h: the scales that suit a group of weights best, with a row in each lane.
 *
 * The usual way fits real scales and then rounds them to what a block can store, which spoils the
 * fit. Here only storable ones are tried, those around the scale that just spans the group, and
 * each is judged by the squared error that it would really leave. No lane looks at another, so the
 * result is the same at every vector width. */
#pragma once

#include <math.h>

#include "kernels/vec.h"

enum { MAX_GROUP = 32 };

/* Weights, and the codes that are open to them. */
typedef struct {
	const vf *x;
	int count;
	float lowest, highest;
	const vf *stakes; /* what each one's error is multiplied by; or NULL */
} group;

/* A weight is scale * code - min. */
typedef struct {
	vf scale, min;
} grid;

/* The best grid so far, and the two numbers that a block stores for it. */
typedef struct {
	vf error;
	grid stored;
} fit;

INLINE vf vf_abs(vf x)
{
	return (vf)((vu)x & 0x7fffffff);
}

INLINE vf vf_clamp(vf x, float low, float high)
{
	return vf_min(vf_max(x, vf_splat(low)), vf_splat(high));
}

INLINE vf vf_round(vf x)
{
	return x + ROUNDER - ROUNDER;
}

INLINE vf inverse_or_zero(vf x)
{
	return (vf)((vi)(1 / x) & (x != 0));
}

INLINE vu half_bits(vf x)
{
	uint16_t __attribute__((vector_size(2 * LANES))) halves;
	uint16_t stored[LANES];
	vf_store_halves(stored, x);
	memcpy(&halves, stored, sizeof halves);
	return __builtin_convertvector(halves, vu);
}

INLINE vf nearest_half(vf x)
{
	return vf_from_half(half_bits(x));
}

/* The least and the greatest weight, counting zero as one. */
INLINE void range_of(group g, vf *low, vf *high)
{
	*low = *high = vf_splat(0);
	UNROLLED (int i = 0; i < g.count; i++) {
		*low = vf_min(*low, g.x[i]);
		*high = vf_max(*high, g.x[i]);
	}
}

/* The weight that is furthest from zero. */
INLINE vf peak_of(group g)
{
	vf low, high;
	range_of(g, &low, &high);
	return vf_select(-low > high, low, high);
}

/* The nearest code to x * inverse, plus ROUNDER. */
INLINE vf nearest_code(group g, vf x, vf inverse)
{
	return vf_clamp(vf_fma(x, inverse, vf_splat(ROUNDER)), ROUNDER + g.lowest,
			ROUNDER + g.highest);
}

/* Gives each weight's code, plus `bias`, as a byte: four to a word. */
INLINE void encode(group g, grid on, int bias, vu *words)
{
	vf inverse = inverse_or_zero(on.scale);
	UNROLLED (int i = 0; i < g.count; i++) {
		vu code = ((vu)nearest_code(g, g.x[i] + on.min, inverse) + (uint32_t)bias) & 255;
		words[i / 4] = i % 4 ? words[i / 4] | code << i % 4 * 8 : code;
	}
}

INLINE fit no_fit(void)
{
	return (fit){ vf_splat(INFINITY) };
}

/* Tries the grid that is `stored` in multiples of `unit`. */
INLINE void try_grid(fit *best, group g, grid stored, grid unit)
{
	vf scale = stored.scale * unit.scale, min = stored.min * unit.min;
	vf inverse = inverse_or_zero(scale), sums[2] = { 0 };
	UNROLLED (int i = 0; i < g.count; i++) {
		vf x = g.lowest == 0 ? g.x[i] + min : g.x[i];
		vf miss = vf_fma(nearest_code(g, x, inverse) - ROUNDER, -scale, x);
		miss = g.stakes ? miss * g.stakes[i] : miss;
		sums[i % 2] = vf_fma(miss, miss, sums[i % 2]);
	}
	vf error = sums[0] + sums[1];
	vi better = error < best->error;
	best->error = vf_select(better, error, best->error);
	best->stored.scale = vf_select(better, stored.scale, best->stored.scale);
	best->stored.min = vf_select(better, stored.min, best->stored.min);
}

/* An f16 scale that puts the peak near the lowest code, since no code is further from zero. */
INLINE vf fit_half_scale(group g)
{
	static const float overshoots[] = { 0, 0.25f, -0.25f, 0.5f, -0.5f, 0.75f };
	vf peak = peak_of(g);
	fit best = no_fit();
	best.stored.scale = vf_splat(INFINITY); /* which stays if no f16 is large enough */
	for (size_t i = 0; i < sizeof overshoots / sizeof *overshoots; i++) {
		vf scale = nearest_half(peak / (g.lowest - overshoots[i]));
		try_grid(&best, g, (grid){ scale }, (grid){ vf_splat(1) });
	}
	return best.stored.scale;
}

/* The same as a signed byte, in multiples of `unit`. Heads get this type, and their large weights
 * tend to meet large activations, so those weights' errors count for more. */
INLINE vf fit_byte_scale(group g, vf unit)
{
	vf peak = peak_of(g), stakes[MAX_GROUP];
	UNROLLED (int i = 0; i < g.count; i++)
		stakes[i] = vf_fma(vf_abs(peak), vf_splat(0.125f), vf_abs(g.x[i]));
	g.stakes = stakes;
	vf spanning = vf_round(peak * inverse_or_zero(unit * g.lowest));
	vf outward = vf_select(spanning < 0, vf_splat(-1), vf_splat(1));
	fit best = no_fit();
	for (int step = -2; step <= 5; step++) {
		vf scale = vf_clamp(spanning + outward * (float)step, -128, 127);
		try_grid(&best, g, (grid){ scale }, (grid){ unit });
	}
	return best.stored.scale;
}

/* A scale and a min of six bits each, for weights from `low` to `high`. */
INLINE grid fit_scale_and_min(group g, vf low, vf high, grid unit)
{
	vf reaching = vf_round(-low * inverse_or_zero(unit.min));
	vf per_scale = inverse_or_zero(unit.scale * g.highest);
	fit best = no_fit();
	for (int shift = -3; shift <= 1; shift++) {
		vf min = vf_clamp(reaching + (float)shift, 0, 63);
		vf spanning = vf_round((high + min * unit.min) * per_scale);
		for (int step = -2; step <= 1; step++)
			try_grid(&best, g, (grid){ vf_clamp(spanning + (float)step, 0, 63), min },
				 unit);
	}
	return best.stored;
}
