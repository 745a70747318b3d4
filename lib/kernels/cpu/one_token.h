/* one_token.h: a strip times one token. Memory is the limit, so the weights go from their bytes
 * straight into the sums, and as nearly in their own order as can be. */
#pragma once

#include "kernels/cpu/dot.h"
#include "kernels/cpu/finish.h"
#include "kernels/cpu/floats.h"

/* How many bytes ahead one token prefetches: what arrives must stay in the first-level cache. */
enum { LEAD = 8 << 10 };

/* Of 16 rows, where they lie together. */
INLINE size_t panel_bytes(const lam_matrix *m)
{
	return m->stride * (m->layout == LAM_ROWS ? LAM_PANEL_ROWS : m->layout == LAM_PANELS);
}

/* Prefetches from `far` bytes into the strip, which may be in the next one. */
INLINE lookahead look_at(const lam_strip *s, size_t far, int repeats)
{
	size_t size = STRIP_PANELS * panel_bytes(s->matrix);
	const uint8_t *own = s->matrix->data + s->row / STRIP * size;
	return (lookahead){ far < size ? own + far : s->ahead + (far - size), CACHE_LINE, repeats };
}

/* A span of the strip's rows. */
typedef struct {
	size_t row, index;
} place;

INLINE place moved_on(place p, size_t count, size_t spans)
{
	return p.index + count < spans ? (place){ p.row, p.index + count } : (place){ p.row + 1 };
}

INLINE size_t offset_of(lam_type_id type, const lam_matrix *m, place p)
{
	return p.row * m->stride + p.index * (size_t)coding_of(type).span_bytes;
}

/* The totals of LANES spans from `p` on. They are read crosswise, so the lead starts after them. */
INLINE vf codes_along_rows(lam_type_id type, const lam_strip *s, place p)
{
	const lam_matrix *m = s->matrix;
	size_t at = offset_of(type, m, p);
	lookahead ahead = look_at(s, at + LEAD + LEAD / 2, 2);
	span spans = { m->data + s->row * m->stride + at, (size_t)coding_of(type).span_bytes,
		       true };
	activations x = { s->turned + p.index, true, lam_turned_pitch(m->cols) };
	return codes_times_one(type, spans, 0, LAM_SPAN, x, &ahead);
}

/* The same, where the spans may end sooner, at row `end`. */
INLINE vf floats_along_rows(lam_type_id type, const lam_strip *s, place p, size_t end)
{
	const lam_matrix *m = s->matrix;
	size_t lead = LAM_MIN(STRIP * m->stride, (size_t)LEAD);
	vf slots[LANES][SUM_VECS];
	for (size_t i = 0; i < LANES; i++, p = moved_on(p, 1, lam_ceil_div(m->cols, LAM_SPAN))) {
		size_t at = offset_of(type, m, p);
		lookahead ahead = look_at(s, at + lead, 0);
		row_times_one(type, m->data + s->row * m->stride + at,
			      p.row < end ? m->cols - p.index * LAM_SPAN : 0,
			      (const float *)(s->x + p.index * s->x_stride), &ahead, slots[i]);
	}
	return add_slots_across(slots);
}

/* Takes spans as they lie in memory, one for each lane, whichever rows they belong to. */
INLINE void one_token_along_rows(lam_type_id type, const lam_strip *s)
{
	size_t rows = LAM_MIN(s->matrix->rows - s->row, (size_t)STRIP),
	       spans = lam_ceil_div(s->matrix->cols, LAM_SPAN);
	float totals[LANES], sum = 0;
	for (place p = { 0 }; p.row < rows;) {
		vf_store(totals, coding_of(type).bits ? codes_along_rows(type, s, p)
						      : floats_along_rows(type, s, p, rows));
		for (size_t lane = 0; lane < LANES && p.row < rows;) {
			size_t count = LAM_MIN(LANES - lane, spans - p.index);
			sum = p.index ? sum : 0;
			for (size_t end = lane + count; lane < end; lane++)
				sum += totals[lane];
			s->sums[p.row] = sum;
			p = moved_on(p, count, spans);
		}
	}
}

/* A panel in GGUF order is read across its rows, so all of the next is fetched meanwhile. */
INLINE void one_token_by_panel(lam_type_id type, const lam_strip *s, size_t panel)
{
	const lam_matrix *m = s->matrix;
	size_t lead = m->layout == LAM_ROWS ? panel_bytes(m) + LEAD / 2 : LEAD;
	size_t far = panel * panel_bytes(m) + lead,
	       step = lam_type_size(m->type, LAM_SPAN) * LAM_PANEL_ROWS;
	span_buffer buffer;
	for (size_t col = 0; col < m->cols; col += LAM_SPAN, far += step) {
		size_t cols = LAM_MIN(m->cols - col, (size_t)LAM_SPAN);
		lookahead ahead = look_at(s, far, 2);
		const void *x = s->x + col / LAM_SPAN * s->x_stride;
		span w = find_span(m, type, (size_t)coding_of(type).span_bytes,
				   s->row + panel * LAM_PANEL_ROWS, col, &buffer);
		for (int v = 0; v < PANEL_VECS; v++) {
			float *sums = s->sums + panel * LAM_PANEL_ROWS + v * LANES;
			vf total;
			if (coding_of(type).bits)
				EITHER_LAYOUT(w,
					      total = codes_times_one(type, w, v, cols,
								      (activations){ x }, &ahead));
			else
				total = floats_times_one(type, w, v, cols, x, &ahead);
			vf_store(sums, (col ? vf_load(sums) : vf_splat(0)) + total);
		}
	}
}

/* Codes are read a little past their end, which rules out a matrix's last strip. */
INLINE bool goes_along_rows(lam_type_id type, const lam_strip *s)
{
	const lam_matrix *m = s->matrix;
	if (coding_of(type).bits)
		return s->turned && s->row + STRIP < m->rows;
	return m->type == &lam_types[type] && m->layout == LAM_ROWS && m->cols % SUM_SLOTS == 0;
}

INLINE void one_token(lam_type_id type, const lam_strip *s)
{
	const lam_matrix *m = s->matrix;
	if (goes_along_rows(type, s))
		one_token_along_rows(type, s);
	else
		for (size_t p = 0; p < STRIP_PANELS && s->row + p * LAM_PANEL_ROWS < m->rows; p++)
			one_token_by_panel(type, s, p);
	if (s->y)
		finish(s, 0, 1);
}
