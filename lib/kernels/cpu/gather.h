/* gather.h: a span of 16 rows of any matrix, in kernel order. */
#pragma once

#include "base/panels.h"
#include "kernels/kernels.h"
#include "kernels/vec.h"

enum { CACHE_LINE = 64, MAX_SPAN_BYTES = 4 * LAM_SPAN };

typedef struct {
	_Alignas(CACHE_LINE) uint8_t words[LAM_PANEL_ROWS * MAX_SPAN_BYTES];
} panel_span;

/* Memory is read as one stream, a strip ahead of the arithmetic, and a few lines at a time. */
INLINE void prefetch(const uint8_t **ahead, size_t lines)
{
	for (size_t i = 0; i < lines; i++, *ahead += CACHE_LINE)
		__builtin_prefetch(*ahead, 0, 2);
}

/* Reads each row up to a multiple of 16 bytes. */
INLINE void transpose(const uint8_t *rows, size_t stride, size_t bytes, panel_span *out)
{
	for (size_t byte = 0; byte < bytes; byte += 16)
		UNROLLED (int lane = 0; lane < LAM_PANEL_ROWS; lane += LANES) {
			vu words[4];
			vu_load_rows(rows + lane * stride + byte, stride, words);
			UNROLLED (int i = 0; i < 4; i++)
				memcpy(out->words + (byte / 4 + i) * LAM_PANEL_WORD + 4 * lane,
				       &words[i], sizeof(vu));
		}
}

/* By way of a copy: for the matrix's edge, and for floats that must first be decoded. */
static void gather_slowly(const lam_matrix *m, size_t row, size_t col, size_t cols, bool decode,
			  panel_span *out)
{
	const lam_type *type = m->type;
	size_t rows = LAM_MIN(m->rows - row, (size_t)LAM_PANEL_ROWS),
	       bytes = lam_type_size(type, cols);
	float copy[LAM_PANEL_ROWS][LAM_SPAN];
	for (size_t r = 0; r < LAM_PANEL_ROWS; r++) {
		uint8_t unpacked[MAX_SPAN_BYTES];
		const uint8_t *from = unpacked;
		if (r >= rows) {
			memset(copy[r], 0, sizeof copy[r]);
			continue;
		}
		if (m->layout == LAM_PANELS)
			lam_panels_get_row(type, cols,
					   m->data + row / LAM_PANEL_ROWS * m->stride +
						   lam_panel_words(type, col) * LAM_PANEL_WORD,
					   r, unpacked);
		else
			from = m->data + (row + r) * m->stride + lam_type_size(type, col);
		if (decode)
			type->decode(from, cols / type->block, copy[r]);
		else
			memcpy(copy[r], from, bytes);
	}
	transpose((const uint8_t *)copy, sizeof copy[0], decode ? 4 * cols : bytes, out);
}

/* Columns already have the panel's order, once decoded. Their type is a plain number. */
static void gather_columns(const lam_matrix *m, size_t row, size_t col, size_t cols,
			   panel_span *out)
{
	size_t rows = LAM_MIN(m->rows - row, (size_t)LAM_PANEL_ROWS);
	const uint8_t *from = m->data + col * m->stride + row * m->type->bytes;
	for (size_t k = 0; k < cols; k++, from += m->stride) {
		float line[LAM_PANEL_ROWS] = { 0 };
		bool as_is = rows == LAM_PANEL_ROWS && m->type == &lam_types[LAM_F32];
		if (!as_is)
			m->type->decode(from, rows, line);
		memcpy(out->words + k * LAM_PANEL_WORD, as_is ? (const void *)from : line,
		       sizeof line);
	}
}

/* Returns the span in type `as`, which is the matrix's own or F32: in place, or else in `buffer`.
 * A panel wholly past the last row repeats the one before it. */
INLINE const uint8_t *gather(const lam_matrix *m, lam_type_id as, size_t span_bytes, size_t row,
			     size_t col, panel_span *buffer)
{
	size_t cols = LAM_MIN(m->cols - col, (size_t)LAM_SPAN), span = col / LAM_SPAN;
	size_t bytes = span_bytes * cols / LAM_SPAN;
	bool decode = as == LAM_F32 && m->type != &lam_types[LAM_F32];
	if (row >= m->rows)
		row -= LAM_PANEL_ROWS;

	if (m->layout == LAM_PANELS && !decode)
		return m->data + row / LAM_PANEL_ROWS * m->stride +
		       span * lam_ceil_div(span_bytes, 4) * LAM_PANEL_WORD;

	size_t start = row * m->stride + span * span_bytes;
	size_t end = start + (LAM_PANEL_ROWS - 1) * m->stride + lam_round_up(bytes, 16);
	if (m->layout == LAM_COLUMNS)
		gather_columns(m, row, col, cols, buffer);
	else if (decode || row + LAM_PANEL_ROWS > m->rows || end > m->rows * m->stride)
		gather_slowly(m, row, col, cols, decode, buffer);
	else
		transpose(m->data + start, m->stride, bytes, buffer);
	return buffer->words;
}
