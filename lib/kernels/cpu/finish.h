/* finish.h: from a strip's sums to its results: the bias, and the gate. */
#pragma once

#include "kernels/cpu/functions.h"
#include "kernels/cpu/tile.h"

INLINE void finish_rows(const lam_strip *s, size_t first, size_t count, size_t rows, bool gated,
			lam_activation how)
{
	const float *bias = s->bias, *gate = s->gate, *sums = s->sums;
	size_t row = s->row, stride = s->y_stride;
	float *out = s->y + first * stride + row;
	for (size_t t = first; t < first + count; t++, out += stride)
		UNROLLED (size_t i = 0; i < STRIP; i += LANES) {
			if (i >= rows)
				break;
			vf y = vf_load(sums + t * STRIP + i);
			if (bias)
				y += vf_load_some(bias + row + i, rows - i);
			if (gated)
				y *= vf_activate(how, vf_load(gate + t * STRIP + i));
			vf_store_some(out + i, y, rows - i);
		}
}

/* The common cases get loops without tests. */
static void finish(const lam_strip *s, size_t first, size_t count)
{
	size_t rows = LAM_MIN(s->matrix->rows - s->row, (size_t)STRIP);
	if (rows == STRIP && !s->gate)
		finish_rows(s, first, count, STRIP, false, LAM_SILU);
	else if (rows == STRIP && s->activation == LAM_SILU)
		finish_rows(s, first, count, STRIP, true, LAM_SILU);
	else
		finish_rows(s, first, count, rows, s->gate, s->activation);
}
