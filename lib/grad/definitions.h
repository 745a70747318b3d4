/* definitions.h: each op once more, as plainly as it can be said, in f64.
 *
 * Differences in f32 are too noisy to show an error of 1% in every cell. The checks hold the real
 * forward pass to these, so that both are known to be the same function. */
#pragma once

#include "grad/nudge.h"
#include "model/ops.h"

typedef struct {
	/* The real call, finished. It gives the tokens, and the choice of experts. */
	const lam_call *call;
	const lam_nudge *nudge; /* of the weights */
	const double *in[LAM_MAX_INPUTS];
	double *out;
} lam_exact_call;

void lam_node_define(const lam_node *node, const lam_exact_call *call);
