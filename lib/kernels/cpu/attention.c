/* attention.c: one segment of one head's keys and values, against a few queries.
 *
 * Scores have a position in each lane, and the mix a channel, so both are the tile of tile.h.
 * A masked position adds an exact zero, which is why a query's result does not depend on how far
 * its neighbours in the tile see. */
#include <math.h>

#include "base/mem.h"
#include "kernels/cpu/functions.h"
#include "kernels/cpu/tile.h"

enum { TILE_WIDTH = HEAD_VECS * LANES };

typedef struct {
	_Alignas(
		64) float channels[HEAD_QUERIES][LAM_MAX_HEAD + 16]; /* the queries, then the mix */
	float scores[HEAD_QUERIES][LAM_SEGMENT + 16];		     /* then the weights */
	size_t first, end; /* within the segment: what any of the queries sees */
} workspace;

/* Element `index` of the page that holds `position`. The values follow dim * LAM_PAGE keys. */
INLINE void *in_page(const lam_kv_head *kv, bool halves, size_t position, size_t index)
{
	return kv->pages + position / LAM_PAGE * kv->page_stride + index * (halves ? 2 : 4);
}

INLINE void *values_at(const lam_kv_head *kv, bool halves, size_t position)
{
	return in_page(kv, halves, position,
		       kv->dim * LAM_PAGE + position % LAM_PAGE * lam_padded_dim(kv->dim));
}

INLINE void store_as(bool halves, const lam_kv_head *kv, size_t position, size_t count,
		     const float *k, const float *v, size_t stride)
{
	size_t dim = kv->dim, size = halves ? 2 : 4;
	for (size_t end = position + count; position < end; position++, k += stride, v += stride) {
		uint16_t narrow[LAM_MAX_HEAD];
		uint8_t *keys = in_page(kv, halves, position, position % LAM_PAGE);
		void *values = values_at(kv, halves, position);
		for (size_t c = 0; halves && c < dim; c += LANES) {
			vf_store_halves(narrow + c, vf_load_some(k + c, dim - c));
			vf_store_halves((uint16_t *)values + c, vf_load_some(v + c, dim - c));
		}
		if (!halves)
			memcpy(values, v, dim * size);
		for (size_t c = 0; c < dim; c++)
			memcpy(keys + c * LAM_PAGE * size,
			       halves ? (const void *)&narrow[c] : &k[c], size);
	}
}

static void store(const lam_kv_head *kv, size_t position, size_t count, const float *k,
		  const float *v, size_t stride)
{
	if (kv->halves)
		store_as(true, kv, position, count, k, v, stride);
	else
		store_as(false, kv, position, count, k, v, stride);
}

INLINE void score(int rows, bool halves, const lam_kv_head *kv, size_t base, workspace *w)
{
	for (size_t at = w->first / TILE_WIDTH * TILE_WIDTH; at < w->end; at += TILE_WIDTH) {
		float_tile tile;
		tile_load(tile, rows, HEAD_VECS, NULL, 0);
		tile_multiply(tile, rows, HEAD_VECS, w->channels[0], LAM_COUNT(w->channels[0]),
			      in_page(kv, halves, base + at, at % LAM_PAGE), LAM_PAGE, halves,
			      kv->dim);
		tile_store(tile, rows, HEAD_VECS, w->scores[0] + at, LAM_COUNT(w->scores[0]));
	}
}

INLINE void mix_channels(int rows, int vecs, bool halves, const lam_kv_head *kv, size_t base,
			 size_t channel, workspace *w)
{
	float_tile tile;
	tile_load(tile, rows, vecs, NULL, 0);
	for (size_t at = w->first, count; at < w->end; at += count) {
		count = LAM_MIN(w->end - at, LAM_PAGE - at % LAM_PAGE);
		const uint8_t *values = values_at(kv, halves, base + at);
		tile_multiply(tile, rows, vecs, w->scores[0] + at, LAM_COUNT(w->scores[0]),
			      values + channel * (halves ? 2 : 4), lam_padded_dim(kv->dim), halves,
			      count);
	}
	tile_store(tile, rows, vecs, w->channels[0] + channel, LAM_COUNT(w->channels[0]));
}

INLINE void mix(int rows, bool halves, const lam_kv_head *kv, size_t base, workspace *w)
{
	size_t channel = 0;
	for (; channel + TILE_WIDTH <= kv->dim; channel += TILE_WIDTH)
		mix_channels(rows, HEAD_VECS, halves, kv, base, channel, w);
	for (; channel < kv->dim; channel += LANES)
		mix_channels(rows, 1, halves, kv, base, channel, w);
}

/* Turns the scores in [first, end) into weights, and the tile's other scores into zeros. */
static void weigh(const workspace *w, float *scores, size_t first, size_t end, float scale,
		  float *top, float *total)
{
	size_t from = w->first / SUM_SLOTS * SUM_SLOTS, to = lam_round_up(w->end, SUM_SLOTS);
	for (size_t i = from; i < first; i++)
		scores[i] = -INFINITY;
	for (size_t i = LAM_MAX(from, end); i < to; i++)
		scores[i] = -INFINITY;

	vf tops = vf_splat(-INFINITY), slots[SUM_VECS] = { 0 };
	for (size_t i = from; i < to; i += LANES)
		tops = vf_max(tops, vf_load(scores + i));
	*top = first < end ? vf_top(tops) * scale : 0;
	for (size_t i = from; i < to; i += SUM_SLOTS)
		UNROLLED (int v = 0; v < SUM_VECS; v++) {
			float *at = scores + i + v * LANES;
			vf weight =
				vf_weight(vf_fma(vf_load(at), vf_splat(scale), vf_splat(-*top)));
			vf_store(at, weight);
			slots[v] += weight;
		}
	*total = vf_sum(slots);
}

static void merge_parts(lam_partial *into, float top, float total, const float *mixed, size_t dim)
{
	if (total == 0)
		return;
	if (into->total == 0) {
		into->top = top;
		into->total = total;
		for (size_t c = 0; c < dim;
		     c += LANES) /* adding 0 leaves no -0 for masks to change */
			vf_store(into->mix + c, vf_load(mixed + c) + 0);
		return;
	}
	float lesser = vf_weight(vf_splat(-fabsf(top - into->top)))[0];
	float old = top > into->top ? lesser : 1, new = top > into->top ? 1 : lesser;
	into->top = LAM_MAX(top, into->top);
	into->total = into->total * old + total * new;
	for (size_t c = 0; c < dim; c += LANES)
		vf_store(into->mix + c,
			 vf_load(into->mix + c) * old + (vf_load(mixed + c) + 0) * new);
}

static void merge(lam_partial *into, const lam_partial *later, size_t dim)
{
	merge_parts(into, later->top, later->total, later->mix, dim);
}

static size_t within(size_t position, size_t base)
{
	return position < base ? 0 : LAM_MIN(position - base, (size_t)LAM_SEGMENT);
}

INLINE void attend_tile(int rows, bool halves, const lam_kv_head *kv, size_t base, float scale,
			const lam_query *queries, uint8_t *partials)
{
	workspace w;
	w.first = within(queries[0].first, base);
	w.end = within(queries[rows - 1].end, base);
	if (w.first >= w.end)
		return;
	for (int r = 0; r < rows; r++)
		memcpy(w.channels[r], queries[r].channels, kv->dim * sizeof(float));
	score(rows, halves, kv, base, &w);
	float top[HEAD_QUERIES], total[HEAD_QUERIES];
	for (int r = 0; r < rows; r++)
		weigh(&w, w.scores[r], within(queries[r].first, base), within(queries[r].end, base),
		      scale, &top[r], &total[r]);
	mix(rows, halves, kv, base, &w);
	for (int r = 0; r < rows; r++)
		merge_parts((lam_partial *)(partials + r * lam_partial_size(kv->dim)), top[r],
			    total[r], w.channels[r], kv->dim);
}

static void attend(const lam_kv_head *kv, size_t segment, float scale, const lam_query *queries,
		   size_t count, uint8_t *partials)
{
	size_t base = segment * LAM_SEGMENT;
	for (size_t i = 0, rows; i < count; i += rows) {
		size_t tiles = lam_ceil_div(count - i, HEAD_QUERIES);
		uint8_t *own = partials + i * lam_partial_size(kv->dim);
		rows = lam_ceil_div(count - i, tiles);
		WITH_CONSTANT(
			ROWS, rows, HEAD_QUERIES,
			kv->halves ? attend_tile(ROWS, true, kv, base, scale, queries + i, own)
				   : attend_tile(ROWS, false, kv, base, scale, queries + i, own));
	}
}

const lam_attention_kernels PER_ISA(lam_attention_kernels) = { store, attend, merge };
