/* span.h: 16 rows by 256 columns of any matrix, read with a row in each lane. */
#pragma once

#include "base/blocks.h"
#include "base/panels.h"
#include "kernels/kernels.h"
#include "kernels/vec.h"

enum {
	RUN = 32, /* weights */
	RUN_WORDS = RUN / 4,
	SPAN_RUNS = LAM_SPAN / RUN,
	MAX_SPAN_BYTES = 4 * LAM_SPAN,
	PANEL_VECS = LAM_PANEL_ROWS / LANES,
	CACHE_LINE = 64,
};

/* Rows `stride` bytes apart, as GGUF has them, or else a panel (base/panels.h). Code that reads a
 * span is inlined where `by_rows` is a constant. */
typedef struct {
	const uint8_t *data;
	size_t stride;
	bool by_rows;
} span;

/* Runs `statement` with the span's `by_rows` known. */
#define EITHER_LAYOUT(s, statement)                                                                \
	do {                                                                                       \
		if ((s).by_rows) {                                                                 \
			(s).by_rows = true;                                                        \
			statement;                                                                 \
		} else {                                                                           \
			(s).by_rows = false;                                                       \
			statement;                                                                 \
		}                                                                                  \
	} while (0)

typedef struct {
	_Alignas(CACHE_LINE) uint8_t bytes[LAM_PANEL_ROWS * MAX_SPAN_BYTES];
} span_buffer;

/* One vector of a span's rows. Rows are transposed in registers, in pieces of ROW_BYTES, when a
 * piece is first asked for. Offsets are constants, so the compiler does the bookkeeping. */
typedef struct {
	span from;
	uint32_t have; /* a bit for each piece */
	vu words[(SPAN_RUNS * sizeof(lam_q8_0) + ROW_BYTES) / 4];
} reader;

/* Starts on the span's vector `v`, `byte` bytes along. */
INLINE void start_reading(reader *r, span s, int v, size_t byte)
{
	size_t row = (size_t)v * LANES;
	s.data += s.by_rows ? row * s.stride + byte : byte * LAM_PANEL_ROWS + row * 4;
	r->from = s;
	r->have = 0;
}

/* `count` words from an even byte of each row. */
INLINE void words_at(reader *r, size_t byte, int count, vu *out)
{
	int first = (int)(byte / 4), end = first + count + (byte % 4 != 0);
	int last_piece = r->from.by_rows ? (end - 1) * 4 / ROW_BYTES : -1;
	UNROLLED (int piece = first * 4 / ROW_BYTES; piece <= last_piece; piece++) {
		if (!(r->have >> piece & 1))
			vu_load_rows(r->from.data + piece * ROW_BYTES, r->from.stride,
				     r->words + piece * ROW_BYTES / 4);
		r->have |= 1u << piece;
	}
	UNROLLED (int i = first; i < end; i++)
		if (!r->from.by_rows)
			r->words[i] = vu_load(r->from.data + i * LAM_PANEL_WORD);
	UNROLLED (int i = first; i < first + count; i++)
		*out++ = byte % 4 ? vu_straddle(r->words[i], r->words[i + 1]) : r->words[i];
}

INLINE vu word_at(reader *r, size_t byte)
{
	vu word;
	words_at(r, byte, 1, &word);
	return word;
}

/* For the matrix's edges, which it pads with zeros, and for floats that must first be decoded. */
static span copy_rows(const lam_matrix *m, size_t row, size_t col, size_t cols, bool decode,
		      span_buffer *buffer)
{
	const lam_type *type = m->type;
	size_t bytes = lam_type_size(type, cols), size = decode ? 4 * cols : bytes;
	size_t stride = lam_round_up(size, CACHE_LINE);
	for (size_t r = 0; r < LAM_PANEL_ROWS; r++) {
		uint8_t unpacked[MAX_SPAN_BYTES], *to = buffer->bytes + r * stride;
		const uint8_t *from = unpacked;
		size_t filled = row + r < m->rows ? size : 0;
		memset(to + filled, 0, stride - filled);
		if (!filled)
			continue;
		if (m->layout == LAM_PANELS)
			lam_panels_get_row(type, cols,
					   m->data + row / LAM_PANEL_ROWS * m->stride +
						   lam_panel_words(type, col) * LAM_PANEL_WORD,
					   r, unpacked);
		else
			from = m->data + (row + r) * m->stride + lam_type_size(type, col);
		if (decode)
			type->decode(from, cols / type->block, (float *)to);
		else
			memcpy(to, from, bytes);
	}
	return (span){ buffer->bytes, stride, true };
}

/* Columns already have a panel's order, once decoded. */
static span copy_columns(const lam_matrix *m, size_t row, size_t col, size_t cols,
			 span_buffer *buffer)
{
	size_t rows = row < m->rows ? LAM_MIN(m->rows - row, (size_t)LAM_PANEL_ROWS) : 0;
	bool as_is = rows == LAM_PANEL_ROWS && m->type == &lam_types[LAM_F32];
	const uint8_t *from = m->data + col * m->stride + (rows ? row : 0) * m->type->bytes;
	if (!as_is || cols < LAM_SPAN)
		memset(buffer, 0, sizeof *buffer);
	for (size_t k = 0; k < cols; k++, from += m->stride) {
		__builtin_prefetch(from + 4 * CACHE_LINE, 0, 2);
		if (as_is)
			memcpy(buffer->bytes + k * LAM_PANEL_WORD, from, LAM_PANEL_WORD);
		else
			m->type->decode(from, rows, (float *)(buffer->bytes + k * LAM_PANEL_WORD));
	}
	return (span){ buffer->bytes };
}

/* Returns the span in type `as`, which is the matrix's own or F32: in place, or else in `buffer`.
 * Its columns are a multiple of 16, and any past the matrix's last are zeros. */
INLINE span find_span(const lam_matrix *m, lam_type_id as, size_t span_bytes, size_t row,
		      size_t col, span_buffer *buffer)
{
	size_t cols = LAM_MIN(m->cols - col, (size_t)LAM_SPAN), index = col / LAM_SPAN;
	bool decode = as == LAM_F32 && m->type != &lam_types[LAM_F32];
	if (as == LAM_F32 && m->layout == LAM_COLUMNS)
		return copy_columns(m, row, col, cols, buffer);
	if (decode || cols % 16 || row >= m->rows)
		return copy_rows(m, row, col, cols, decode, buffer);
	if (m->layout == LAM_PANELS)
		return (span){ m->data + row / LAM_PANEL_ROWS * m->stride +
			       index * lam_ceil_div(span_bytes, 4) * LAM_PANEL_WORD };
	size_t start = row * m->stride + index * span_bytes;
	size_t read = lam_round_up(span_bytes * cols / LAM_SPAN, ROW_BYTES);
	if (start + (LAM_PANEL_ROWS - 1) * m->stride + read > m->rows * m->stride)
		return copy_rows(m, row, col, cols, false, buffer);
	return (span){ m->data + start, m->stride, true };
}

/* Memory is read as one stream, well ahead of the arithmetic. A burst would stall the core, so the
 * prefetches are strewn evenly over the work, each `pace` bytes after the last. A busy core drops
 * some, and rows read crosswise give the hardware nothing to go by, so they may be repeated. */
typedef struct {
	const uint8_t *at;
	size_t pace;
	int repeats; /* a constant */
} lookahead;

INLINE void prefetch(lookahead *ahead, int times)
{
	enum { LAG = 2 << 10 };
	UNROLLED (int i = 0; i < times; i++, ahead->at += ahead->pace)
		UNROLLED (int again = 0; again <= ahead->repeats; again++)
			prefetch_now(ahead->at - again * LAG);
}
