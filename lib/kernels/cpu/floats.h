/* floats.h: float weights times float activations. This file defines the order of the arithmetic.
 *
 * Within a span, column k belongs to slot k % 16. Each slot is a chain of FMAs from zero; the slots
 * are added in turn; and that total is added to the row's sum. This suits both ways to fill a
 * vector: with a slot in each lane, one token reads GGUF rows straight through, and with a row in
 * each lane, many tokens share the weights. */
#pragma once

#include "kernels/cpu/tile.h"
#include "kernels/cpu/unpack.h"

typedef vf unpacked_floats[LAM_SPAN][STRIP_VECS];

INLINE void copy_span(const float *x, size_t count, float *out)
{
	for (size_t i = 0; i < lam_round_up(count, SUM_SLOTS); i += LANES)
		vf_store(out + i, i < count ? vf_load_some(x + i, count - i) : vf_splat(0));
}

INLINE int slot_lines(lam_type_id type)
{
	return (int)lam_ceil_div(float_bytes(type) * SUM_SLOTS * LANES, CACHE_LINE);
}

INLINE vf load_floats(lam_type_id type, const uint8_t *from)
{
	return type == LAM_F32	 ? (vf)vu_load(from)
	       : type == LAM_F16 ? vf_load_halves(from)
				 : (vf)(vu_load_shorts(from) << 16);
}

INLINE vf add_slots(const vf slots[SUM_SLOTS])
{
	vf total = { 0 };
	UNROLLED (int i = 0; i < SUM_SLOTS; i++)
		total += slots[i];
	return total;
}

/* One token's slots for one row's span, a slot in each lane. */
INLINE void row_times_one(lam_type_id type, const uint8_t *row, size_t cols, const float *x,
			  lookahead *ahead, vf slots[SUM_VECS])
{
	vf own[SUM_VECS] = { 0 };
	UNROLLED (size_t k = 0; k < LAM_SPAN; k += SUM_SLOTS) {
		if (k >= cols)
			break;
		prefetch(ahead, k * float_bytes(type) % CACHE_LINE == 0);
		UNROLLED (size_t i = 0; i < SUM_VECS; i++)
			own[i] =
				vf_fma(vf_load(x + k + i * LANES),
				       load_floats(type, row + (k + i * LANES) * float_bytes(type)),
				       own[i]);
	}
	UNROLLED (int i = 0; i < SUM_VECS; i++)
		slots[i] = own[i];
}

/* The totals of LANES such spans. */
INLINE vf add_slots_across(vf slots[LANES][SUM_VECS])
{
	vf turned[SUM_SLOTS];
	unpack_floats(LAM_F32, (span){ (const uint8_t *)slots, sizeof *slots, true }, 0, 0, turned);
	return add_slots(turned);
}

/* One token's total for a vector of the span's rows. */
INLINE vf floats_times_one(lam_type_id type, span s, int v, size_t cols, const float *x,
			   lookahead *ahead)
{
	vf slots[SUM_SLOTS] = { 0 };
	for (size_t k = 0; k < cols; k += SUM_SLOTS) {
		vf w[SUM_SLOTS];
		prefetch(ahead, slot_lines(type));
		EITHER_LAYOUT(s, unpack_floats(type, s, v, k, w));
		UNROLLED (int i = 0; i < SUM_SLOTS; i++)
			slots[i] = vf_fma(vf_splat(x[k + i]), w[i], slots[i]);
	}
	return add_slots(slots);
}

/* A vector of the span's rows becomes vector `to` of the strip's. */
INLINE void keep_floats(lam_type_id type, span s, int v, size_t cols, lookahead *ahead,
			unpacked_floats out, int to)
{
	for (size_t k = 0; k < cols; k += SUM_SLOTS) {
		vf w[SUM_SLOTS];
		prefetch(ahead, slot_lines(type));
		unpack_floats(type, s, v, k, w);
		UNROLLED (int i = 0; i < SUM_SLOTS; i++)
			out[i * (LAM_SPAN / SUM_SLOTS) + k / SUM_SLOTS][to] = w[i];
	}
}

INLINE void floats_times_tile(int tokens, const unpacked_floats w, size_t depth, const float *x,
			      const float *before, float *sums, lookahead *ahead)
{
	any_tile total;
	tile_clear(&total, tokens, STRIP_VECS);
	for (int i = 0; i < SUM_SLOTS; i++) {
		any_tile slot;
		prefetch(ahead, TILE_PREFETCHES / SUM_SLOTS);
		UNROLLED (int t = 0; t < tokens; t++)
			prefetch_now(x + (tokens + t) * LAM_SPAN + i * SUM_SLOTS);
		tile_clear(&slot, tokens, STRIP_VECS);
		tile_multiply(&slot, tokens, STRIP_VECS, false,
			      (tile_operand){ x + i, LAM_SPAN, SUM_SLOTS },
			      (tile_lines){ (const float *)w[i * (LAM_SPAN / SUM_SLOTS)], STRIP },
			      depth);
		tile_add(total.real, slot.real, tokens, STRIP_VECS);
	}
	add_to_sums(total.real, tokens, before, sums);
}
