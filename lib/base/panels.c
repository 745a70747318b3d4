#include "base/panels.h"

#include <string.h>

static size_t row_start(const lam_type *type, size_t cols, size_t row)
{
	size_t lane = row % LAM_PANEL_ROWS;
	return lam_panels_size(type, row - lane, cols) + 4 * lane;
}

/* Copies a row between two orders, whose words lie `to_step` and `from_step` bytes apart. */
static inline void copy_row(const lam_type *type, size_t cols, uint8_t *to, size_t to_step,
			    const uint8_t *from, size_t from_step)
{
	for (size_t col = 0; col < cols; col += LAM_SPAN) {
		size_t left = lam_type_size(type, LAM_MIN(cols - col, (size_t)LAM_SPAN));
		for (; left >= 4; left -= 4, to += to_step, from += from_step)
			memcpy(to, from, 4);
		if (left) {
			memcpy(to, from, left);
			to += to_step == 4 ? left : to_step;
			from += from_step == 4 ? left : from_step;
		}
	}
}

void lam_panels_put_row(const lam_type *type, size_t cols, void *panels, size_t row, const void *in)
{
	copy_row(type, cols, (uint8_t *)panels + row_start(type, cols, row), LAM_PANEL_WORD, in, 4);
}

void lam_panels_get_row(const lam_type *type, size_t cols, const void *panels, size_t row,
			void *out)
{
	copy_row(type, cols, out, 4, (const uint8_t *)panels + row_start(type, cols, row),
		 LAM_PANEL_WORD);
}
