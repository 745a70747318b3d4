/* walk.h: a whole model forward, keeping every result, and then back through the same list. */
#pragma once

#include "model/ops.h"

/* Is shown each gradient once it is complete, from the logits back. */
typedef struct {
	bool (*result)(void *context, const lam_node *node, const float *gradient, lam_err *err);
	/* Optional. A weight comes once, with the first node that reads it. */
	bool (*weight)(void *context, const lam_node *node, const lam_weight *weight,
		       const float *gradient, lam_err *err);
	void *context;
} lam_gradient_sink;

typedef struct {
	lam_model *model;
	lam_compute *compute; /* with exact arithmetic */
	const int32_t *ids;
	size_t tokens;

	float **results; /* for each node */
	double loss;	 /* the mean cross-entropy of each token after the first */
	lam_pages memory;
} lam_walk;

/* Takes the first four fields. It refuses a sequence whose results would not fit in memory. */
bool lam_walk_forward(lam_walk *walk, lam_err *err);

/* The gradients of the loss. Fails if the loss is not finite, or after showing such a gradient. */
bool lam_walk_backward(const lam_walk *walk, const lam_gradient_sink *sink, lam_err *err);

void lam_walk_free(lam_walk *walk);

/* The call that made a node's result. */
lam_call lam_walk_call(const lam_walk *walk, const lam_node *node);

/* The node that gives each token's loss, and its call. */
lam_node lam_walk_loss(const lam_walk *walk, lam_call *call);
