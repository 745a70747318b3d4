/* plan.h: how a range of layers is run: which ops go together, and where their results lie. */
#pragma once

#include "model/ops.h"

enum { LAM_MAX_PHASE = 16 };

/* Nodes for which threads meet once: row ops, one after another on each token while it is in the
 * cache; products of the same input; a gate, a product and their activation; or any one node. */
typedef struct {
	enum { LAM_ROW_OPS, LAM_PRODUCTS, LAM_GATED_PRODUCT, LAM_ONE_OP } kind;
	size_t first, end;
} lam_phase;

/* What the plan says of one node. */
typedef struct {
	bool watched;	 /* somebody wants to see its result; set before planning */
	bool whole;	 /* every token's row is needed, and not only those that get logits */
	size_t last_use; /* the last node in the model that reads it */
	size_t slot;	 /* the buffer that holds its result */
	size_t store;	 /* for attention: which keys and values it reads */
	bool stores;	 /* and whether it is the first to, and so adds the new ones */
} lam_placement;

typedef struct {
	size_t first, end;     /* its nodes */
	lam_placement *places; /* for each node of the model */
	bool by_layer; /* it can stop between any two layers, with every row that crosses there */
	lam_phase *phases;
	size_t phase_count;
	const lam_node **slots; /* for each buffer, a node as wide and as whole as it */
	size_t slot_count, store_count;
} lam_plan;

/* Takes the first four fields, and fills in the rest. */
void lam_plan_make(lam_plan *plan, const lam_model *model, lam_arena *arena);

/* Whether a node before `boundary` is read from there on, so that its result must cross. */
static inline bool lam_plan_crosses(const lam_plan *plan, size_t node, size_t boundary)
{
	return node < boundary && plan->places[node].last_use >= boundary;
}

/* Whether a node's result comes into the range, goes out of it, or crosses where it can stop. */
bool lam_plan_passes(const lam_plan *plan, const lam_model *model, size_t node);
