/* matrix.c: views of a matrix in any layout. */
#include "base/panels.h"
#include "kernels/compute.h"

lam_matrix lam_matrix_of(const lam_type *type, const void *data, size_t rows, size_t cols,
			 lam_layout layout)
{
	size_t stride = layout == LAM_PANELS
				? lam_panels_size(type, 1, cols)
				: lam_type_size(type, layout == LAM_ROWS ? cols : rows);
	return (lam_matrix){ type, data, rows, cols, layout, stride };
}

lam_matrix lam_matrix_rows(const lam_matrix *matrix, size_t first, size_t count)
{
	lam_matrix part = *matrix;
	part.rows = count;
	part.data += matrix->layout == LAM_COLUMNS  ? first * matrix->type->bytes
		     : matrix->layout == LAM_PANELS ? first / LAM_PANEL_ROWS * matrix->stride
						    : first * matrix->stride;
	return part;
}

size_t lam_matrix_size(const lam_matrix *matrix)
{
	return matrix->stride * (matrix->layout == LAM_COLUMNS ? matrix->cols
				 : matrix->layout == LAM_PANELS
					 ? lam_ceil_div(matrix->rows, LAM_PANEL_ROWS)
					 : matrix->rows);
}

void lam_matrix_read(const lam_matrix *matrix, size_t row, float *out)
{
	const lam_type *type = matrix->type;
	const uint8_t *data = lam_matrix_rows(matrix, row, 1).data;
	if (matrix->layout == LAM_ROWS) {
		type->decode(data, matrix->cols / type->block, out);
	} else if (matrix->layout == LAM_COLUMNS) {
		for (size_t col = 0; col < matrix->cols; col++)
			type->decode(data + col * matrix->stride, 1, out + col);
	} else {
		for (size_t col = 0; col < matrix->cols; col += LAM_SPAN) {
			uint8_t span[LAM_SPAN * sizeof(double)];
			size_t count = LAM_MIN(matrix->cols - col, (size_t)LAM_SPAN);
			lam_panels_get_row(type, count, data + lam_panels_size(type, 1, col),
					   row % LAM_PANEL_ROWS, span);
			type->decode(span, count / type->block, out + col);
		}
	}
}
