/* nudge.h: results and weights in f64, with a small step added to some of them. */
#pragma once

#include "grad/tally.h"
#include "model/model.h"

/* Along a direction, each cell grows or shrinks by `step` of itself. That suits values of any size,
 * and leaves a zero, such as the weight of an expert not chosen, as it is. */
typedef struct {
	const void *const *targets; /* nodes, and weights' tensors */
	size_t target_count;
	bool direction;
	uint64_t index; /* of the one cell, or the direction's seed */
	double step;
} lam_nudge;

/* Moves the values that a target has from its cell `first` on. */
void lam_nudge_apply(const lam_nudge *nudge, const void *target, size_t first, size_t count,
		     double *values);

/* One run of the last axis of a weight's tensor. The caller frees it. */
double *lam_nudge_row(const lam_nudge *nudge, const lam_weight *weight, size_t row);

static inline size_t lam_weight_width(const lam_weight *weight)
{
	return weight->tensor->shape[weight->rank - 1];
}

/* What a gradient says of the slope along a direction, and the squares of its terms. */
typedef struct {
	uint64_t direction;
	double slope, squares;
} lam_projection;

void lam_project_values(lam_projection *sum, const float *values, const float *gradient,
			size_t first, size_t count);
void lam_project_weight(lam_projection *sum, const lam_weight *weight, const float *gradient);
