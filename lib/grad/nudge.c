#include "grad/nudge.h"

#include "model/primitives.h"

void lam_nudge_apply(const lam_nudge *n, const void *target, size_t first, size_t count,
		     double *values)
{
	size_t at = 0;
	while (at < n->target_count && n->targets[at] != target)
		at++;
	if (at == n->target_count)
		return;
	if (n->direction)
		for (size_t i = 0; i < count; i++)
			values[i] *= 1 + n->step * lam_seeded_sign(n->index, first + i);
	else if (n->index - first < count)
		values[n->index - first] += n->step;
}

static float *stored_row(const lam_weight *w, size_t row)
{
	float *values = lam_resize(NULL, lam_weight_width(w), sizeof *values);
	if (w->rank == 1)
		return memcpy(values, w->vector, lam_weight_width(w) * sizeof *values);
	lam_matrix m = w->transposed ? lam_matrix_transposed(&w->matrix) : w->matrix;
	m.data += row / m.rows * lam_matrix_size(&m);
	lam_matrix_read(&m, row % m.rows, values);
	return values;
}

double *lam_nudge_row(const lam_nudge *n, const lam_weight *w, size_t row)
{
	size_t width = lam_weight_width(w);
	float *stored = stored_row(w, row);
	double *values = lam_resize(NULL, width, sizeof *values);
	for (size_t i = 0; i < width; i++)
		values[i] = stored[i];
	free(stored);
	lam_nudge_apply(n, w->tensor, row * width, width, values);
	return values;
}

void lam_project_values(lam_projection *sum, const float *values, const float *gradient,
			size_t first, size_t count)
{
	double slope = 0, squares = 0;
	for (size_t i = 0; i < count; i++) {
		double term = (double)values[i] * gradient[i];
		slope += term * lam_seeded_sign(sum->direction, first + i);
		squares += term * term;
	}
	sum->slope += slope;
	sum->squares += squares;
}

void lam_project_weight(lam_projection *sum, const lam_weight *w, const float *gradient)
{
	size_t width = lam_weight_width(w);
	for (size_t at = 0; at < w->tensor->count; at += width) {
		float *values = stored_row(w, at / width);
		lam_project_values(sum, values, gradient + at, at, width);
		free(values);
	}
}
