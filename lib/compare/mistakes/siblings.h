/* siblings.h: the projections of one input, such as q, k and v, side by side.
 *
 * A mistake of layout is a table that names, for each of a node's channels, the one of these that
 * it holds instead. */
#pragma once

#include "compare/mistakes/mistake.h"

enum { LAM_MAX_SIBLINGS = 3 };

typedef struct {
	const lam_node *nodes[LAM_MAX_SIBLINGS];
	size_t count, width;
	size_t own; /* where the node's channels start */
} lam_siblings;

/* Any other node is its own only sibling. */
lam_siblings lam_siblings_of(const lam_replay *r, const lam_node *node);

/* A mistake's `after`, which applies its table. */
void lam_gather(lam_run *run, const lam_edit *edit);

/* Finds each of the engine's columns among ours, or returns NULL if many are nowhere. */
const float *lam_match_columns(const lam_case *c, const lam_siblings *s);
