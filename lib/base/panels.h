/* panels.h: kernel order, in which a vector lane is a row of the matrix.
 *
 * A panel is 16 rows. Each row is cut into spans of 256 weights, the last perhaps shorter; a span's
 * bytes, as GGUF has them, are padded with zeros to whole 4-byte words; and the panel holds word 0
 * of its 16 rows, then word 1, and so on, span after span. Rows past the last are zeros.
 *
 * Nothing is decoded, so one routine packs every type, the file does not grow, and it suits any
 * CPU. Kernels that meet a matrix in GGUF order build the same panels on the fly. */
#pragma once

#include "base/mem.h"
#include "base/types.h"

enum { LAM_PANEL_ROWS = 16, LAM_SPAN = 256, LAM_PANEL_WORD = 4 * LAM_PANEL_ROWS };

/* The words that the first `cols` weights of a row take. */
static inline size_t lam_panel_words(const lam_type *type, size_t cols)
{
	return cols / LAM_SPAN * lam_ceil_div(lam_type_size(type, LAM_SPAN), 4) +
	       lam_ceil_div(lam_type_size(type, cols % LAM_SPAN), 4);
}

static inline size_t lam_panels_size(const lam_type *type, size_t rows, size_t cols)
{
	return lam_ceil_div(rows, LAM_PANEL_ROWS) * lam_panel_words(type, cols) * LAM_PANEL_WORD;
}

/* Copy one row, in GGUF order, into zeroed panels and out of them. */
void lam_panels_put_row(const lam_type *type, size_t cols, void *panels, size_t row,
			const void *in);
void lam_panels_get_row(const lam_type *type, size_t cols, const void *panels, size_t row,
			void *out);
