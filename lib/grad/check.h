/* check.h: our backward passes against central differences in f64. */
#pragma once

#include "grad/examples.h"
#include "grad/tally.h"
#include "grad/walk.h"

typedef void lam_backward_pass(const lam_node *node, const lam_call *call, const lam_gradients *g);

/* Adds one seed's example to a tally. `backward` is lam_node_backward, unless a test of the
 * checker plants a fault. Arithmetic is exact. */
void lam_check_op(const lam_checked_op *op, uint64_t seed, lam_compute *compute,
		  lam_backward_pass *backward, lam_tally *tally);

/* After lam_walk_forward, moves all the results and weights of one layer at a time along the seed's
 * direction. There is a tally for each layer, and then one for the head. */
void lam_check_model(const lam_walk *walk, uint64_t seed, lam_tally *tallies);
