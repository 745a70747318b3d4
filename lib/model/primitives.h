/* primitives.h: what the ops' backward passes are made of.
 *
 * dy is the gradient of a result. Each backward pass adds to the gradients of its operands, and
 * passes over those that are NULL. */
#pragma once

#include "kernels/compute.h"

/* The same numbers with rows for columns. Not for blocks or panels. */
lam_matrix lam_matrix_transposed(const lam_matrix *matrix);

/* Of y[t] = w x[t]. That is x times the transpose of what is stored (matmul_nt), or in LAM_COLUMNS
 * x times what is stored (matmul). dw is laid out like w, without gaps. Uses compute->spare. */
void lam_matmul_backward(lam_compute *compute, const lam_matrix *w, size_t tokens, const float *x,
			 const float *dy, float *dx, float *dw);

/* The rest work on one row of n floats. */

float lam_row_max(const float *x, size_t n);
float lam_row_dot(const float *a, const float *b, size_t n);

/* Of y = factor * x. */
static inline void lam_cmul_backward(const lam_kernels *k, float factor, const float *dy, float *dx,
				     size_t n)
{
	if (dx)
		k->row->add(dx, dy, factor, dx, n);
}

/* Of y[i] = a[i] * b[i]. */
void lam_hadamard_backward(const float *a, const float *b, const float *dy, float *da, float *db,
			   size_t n);

/* Of y = activation(x) * factor, where factor may be NULL. */
void lam_activate_backward(const lam_kernels *k, lam_activation how, const float *x,
			   const float *factor, const float *dy, float *dx, float *dfactor,
			   size_t n);

/* The softmax of the values from `first` up to `end`, and zero around them. y may be x. */
void lam_softmax_row(const lam_kernels *k, const float *x, size_t first, size_t end, float *y,
		     size_t n);
void lam_softmax_backward(const float *y, const float *dy, float *dx, size_t n);
