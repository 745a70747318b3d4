/* attention.c: one segment of one head's keys and values, against a few queries.
 *
 * Scores have a position in each lane, and the mix a channel, so both are the tile of tile.h, on
 * words: floats, or with `rounded` pairs of integers (rounded.h). A masked position adds an exact
 * zero, which is why a query's result does not depend on how far its neighbours in the tile see. */
#include <float.h>

#include "base/mem.h"
#include "kernels/cpu/page.h"
#include "kernels/cpu/tile.h"

enum { TILE_WIDTH = HEAD_VECS * LANES, SCORES = LAM_SEGMENT + 16, CHANNELS = LAM_MAX_HEAD + 16 };

typedef struct {
	_Alignas(64) float scores[HEAD_QUERIES][SCORES]; /* then the weights */
	float mixes[HEAD_QUERIES][CHANNELS];
	float value_scales[LAM_SEGMENT];
	size_t base;	   /* the segment's first position */
	size_t first, end; /* within the segment: what any of the queries sees */
	size_t from, to;   /* the same, in whole SUM_SLOTS */
} workspace;

/* The scale is never 0, which would turn a mask into NaN. */
static void begin(const lam_kv_head *kv, float scale, const float *query, lam_partial *partial)
{
	float *own = partial->mix + lam_padded_dim(kv->dim);
	partial->total = 0;
	if (kv->rounded)
		scale *= round_key(query, kv->dim, own) * (float)M_LOG2E;
	else
		memcpy(own, query, kv->dim * sizeof *query);
	partial->scale = scale + FLT_MIN;
}

/* While a page is multiplied, the one that is needed next is prefetched. */
INLINE void score(int rows, bool rounded, const lam_kv_head *kv, const lam_partial *first,
		  workspace *w)
{
	tile_operand queries = { first->mix + lam_padded_dim(kv->dim),
				 lam_partial_size(kv->dim) / sizeof(float), 1 };
	for (size_t at = w->from / TILE_WIDTH * TILE_WIDTH; at < w->to; at += TILE_WIDTH) {
		size_t position = w->base + at, column = at % LAM_PAGE;
		const float *next = at - column + LAM_PAGE < w->end
					    ? keys_of(kv, position + LAM_PAGE)
					    : values_of(kv, rounded, w->base + w->first);
		any_tile tile;
		tile_clear(&tile, rows, HEAD_VECS);
		tile_multiply(&tile, rows, HEAD_VECS, rounded, queries,
			      (tile_lines){ keys_of(kv, position) + column, LAM_PAGE, true,
					    next + column },
			      (kv->dim + rounded) >> rounded);
		UNROLLED (int v = 0; v < rounded * HEAD_VECS; v++) {
			size_t own = column + v * LANES;
			vf scale = vf_load(key_scales_of(kv, position) + own);
			prefetch_now(key_scales_of(kv, position + LAM_PAGE) + own);
			prefetch_now(value_scales_of(kv, position + LAM_PAGE) + own);
			vf_store(w->value_scales + at + v * LANES,
				 vf_load(value_scales_of(kv, position) + own));
			UNROLLED (int r = 0; r < rows; r++)
				tile.real[r][v] = vf_from_int(tile.whole[r][v]) * scale;
		}
		tile_store(tile.real, rows, HEAD_VECS, w->scores[0] + at, SCORES);
	}
}

INLINE void mix_channels(int rows, int vecs, bool rounded, const lam_kv_head *kv, size_t channel,
			 workspace *w)
{
	size_t padded = lam_padded_dim(kv->dim), after = channel + (size_t)vecs * LANES;
	any_tile tile;
	tile_clear(&tile, rows, vecs);
	for (size_t at = w->first >> rounded << rounded, count; at < w->end; at += count) {
		size_t position = w->base + at;
		count = LAM_MIN(w->end - at, LAM_PAGE - at % LAM_PAGE);
		const float *next =
			at + count < w->end ? values_of(kv, rounded, position + LAM_PAGE) + channel
			: after < kv->dim   ? values_of(kv, rounded, w->base + w->first) + after
					    : keys_of(kv, w->base + LAM_SEGMENT);
		const float *values = values_of(kv, rounded, position) +
				      (at % LAM_PAGE >> rounded) * padded + channel;
		tile_multiply(&tile, rows, vecs, rounded,
			      (tile_operand){ w->scores[0] + (at >> rounded), SCORES, 1 },
			      (tile_lines){ values, padded, true, next },
			      (count + rounded) >> rounded);
	}
	UNROLLED (int r = 0; r < rounded * rows; r++)
		UNROLLED (int v = 0; v < vecs; v++)
			tile.real[r][v] = vf_from_int(tile.whole[r][v]);
	tile_store(tile.real, rows, vecs, w->mixes[0] + channel, CHANNELS);
}

INLINE void mix(int rows, bool rounded, const lam_kv_head *kv, workspace *w)
{
	size_t channel = 0;
	for (; channel + TILE_WIDTH <= kv->dim; channel += TILE_WIDTH)
		mix_channels(rows, HEAD_VECS, rounded, kv, channel, w);
	for (; channel < kv->dim; channel += LANES)
		mix_channels(rows, 1, rounded, kv, channel, w);
}

/* A query's weights over a segment. */
typedef struct {
	float top, total; /* as in lam_partial */
	float scale;	  /* of the mix that they make */
} weighing;

static size_t within(size_t position, size_t base)
{
	return position < base ? 0 : LAM_MIN(position - base, (size_t)LAM_SEGMENT);
}

/* Hides the scores that only the tile's other queries see, and returns the largest of the rest. */
INLINE float mask(const workspace *w, const lam_query *query, size_t from, size_t to, float *scores)
{
	int32_t first = (int32_t)within(query->first, w->base),
		end = (int32_t)within(query->end, w->base);
	vf tops = vf_splat(-INFINITY);
	for (size_t i = from; i < to; i += LANES) {
		vf some = vf_load(scores + i);
		if (__builtin_expect((int32_t)i < first || (int32_t)i + LANES > end, false)) {
			vi at = vi_lane_numbers() + (int32_t)i;
			some = vf_select((at >= first) & (at < end), some, vf_splat(-INFINITY));
			vf_store(scores + i, some);
		}
		tops = vf_max(tops, some);
	}
	return first < end ? vf_top(tops) : 0;
}

/* Turns the tile's scores into weights. Rounded ones take in the values' scales. The tile's
 * queries go through each step together, so that their latencies overlap. */
INLINE void weigh(int rows, bool rounded, const lam_query *queries, const float *scales,
		  workspace *w, weighing *out)
{
	const size_t from = w->from, to = w->to;
	float gains[HEAD_QUERIES];
	for (int r = 0; r < rows; r++)
		out[r].top = mask(w, &queries[r], from, to, w->scores[r]) * scales[r];
	for (int r = 0; r < rows; r++) {
		vf totals[SUM_VECS] = { 0 }, sums[SUM_VECS] = { 0 }, largest = { 0 };
		vf scale = vf_splat(scales[r]), shift = vf_splat(-out[r].top);
		for (size_t i = from; i < to; i += SUM_SLOTS)
			UNROLLED (int v = 0; v < SUM_VECS; v++) {
				float *at = w->scores[r] + i + v * LANES;
				vf below = vf_fma(vf_load(at), scale, shift);
				vf weight = rounded ? rough_weight(below) : vf_weight(below);
				totals[v] += weight;
				if (rounded) {
					weight *= vf_load(w->value_scales + i + v * LANES);
					sums[v] += weight;
					largest = vf_max(largest, weight);
				}
				vf_store(at, weight);
			}
		out[r].total = vf_sum(totals);
		out[r].scale = 1;
		if (rounded) {
			float sum = vf_sum(sums);
			gains[r] = gain_within(vf_top(largest), SHORT_MOST, sum, WEIGHT_TOTAL);
			out[r].scale = (gains[r] > 0 ? 1 / gains[r] : 0) + sum * 0;
		}
	}
	for (int r = 0; rounded && r < rows; r++)
		for (size_t i = from; i < to; i += LANES)
			vu_store_shorts((uint16_t *)w->scores[r] + i,
					round_shorts(vf_load(w->scores[r] + i), gains[r]));
}

/* The mix is `mixed` times `scale`. Adding 0 leaves no -0 for masks to change. */
INLINE void merge_parts(bool rounded, lam_partial *into, float top, float total, const float *mixed,
			float scale, size_t dim)
{
	if (total == 0)
		return;
	if (into->total == 0) {
		into->top = top;
		into->total = total;
		for (size_t c = 0; c < dim; c += LANES)
			vf_store(into->mix + c, vf_load(mixed + c) * scale + 0);
		return;
	}
	vf gap = vf_splat(-fabsf(top - into->top));
	float lesser = (rounded ? rough_weight(gap) : vf_weight(gap))[0];
	float old = top > into->top ? lesser : 1, new = top > into->top ? 1 : lesser;
	into->top = LAM_MAX(top, into->top);
	into->total = into->total * old + total * new;
	for (size_t c = 0; c < dim; c += LANES)
		vf_store(into->mix + c,
			 vf_load(into->mix + c) * old + (vf_load(mixed + c) * scale + 0) * new);
}

static void merge(const lam_kv_head *kv, lam_partial *into, const lam_partial *later)
{
	merge_parts(kv->rounded, into, later->top, later->total, later->mix, 1, kv->dim);
}

/* Each in a function of its own, where the tile has all the registers. */
static __attribute__((noinline)) void score_rows(size_t rows, const lam_kv_head *kv,
						 const lam_partial *first, workspace *w)
{
	WITH_CONSTANT(ROWS, rows, HEAD_QUERIES,
		      kv->rounded ? score(ROWS, true, kv, first, w)
				  : score(ROWS, false, kv, first, w));
}

static __attribute__((noinline)) void mix_rows(size_t rows, const lam_kv_head *kv, workspace *w)
{
	WITH_CONSTANT(ROWS, rows, HEAD_QUERIES,
		      kv->rounded ? mix(ROWS, true, kv, w) : mix(ROWS, false, kv, w));
}

INLINE void attend_tile(int rows, bool rounded, const lam_kv_head *kv, size_t base,
			const lam_query *queries, uint8_t *partials)
{
	workspace w;
	w.base = base;
	w.first = within(queries[0].first, base);
	w.end = within(queries[rows - 1].end, base);
	if (w.first >= w.end)
		return;
	w.from = w.first / SUM_SLOTS * SUM_SLOTS;
	w.to = lam_round_up(w.end, SUM_SLOTS);
	float scales[HEAD_QUERIES];
	weighing weights[HEAD_QUERIES];
	for (int r = 0; r < rows; r++)
		scales[r] = lam_partial_at(partials, kv->dim, r)->scale;
	score_rows(rows, kv, (const lam_partial *)partials, &w);
	weigh(rows, rounded, queries, scales, &w, weights);
	mix_rows(rows, kv, &w);
	for (int r = 0; r < rows; r++)
		merge_parts(rounded, lam_partial_at(partials, kv->dim, r), weights[r].top,
			    weights[r].total, w.mixes[r], weights[r].scale, kv->dim);
}

static void attend(const lam_kv_head *kv, size_t segment, const lam_query *queries, size_t count,
		   uint8_t *partials)
{
	for (size_t i = 0, rows; i < count; i += rows) {
		size_t tiles = lam_ceil_div(count - i, HEAD_QUERIES);
		uint8_t *own = partials + i * lam_partial_size(kv->dim);
		rows = lam_ceil_div(count - i, tiles);
		if (kv->rounded)
			attend_tile((int)rows, true, kv, segment * LAM_SEGMENT, queries + i, own);
		else
			attend_tile((int)rows, false, kv, segment * LAM_SEGMENT, queries + i, own);
	}
}

const lam_attention_kernels PER_ISA(lam_attention_kernels) = { store, begin, attend, merge };
