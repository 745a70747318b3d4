/* examples.h: for each op that gradcheck knows by name, a node and a call of random shape. */
#pragma once

#include "model/ops.h"

enum { LAM_EXAMPLE_WEIGHTS = 3, LAM_EXAMPLE_OPERANDS = LAM_MAX_INPUTS + LAM_EXAMPLE_WEIGHTS };

typedef struct {
	lam_node node, inputs[LAM_MAX_INPUTS];
	lam_weight weights[LAM_EXAMPLE_WEIGHTS];
	lam_tensor operands[LAM_EXAMPLE_OPERANDS]; /* the inputs, then the weights */
	size_t operand_count;
	lam_settings settings;
	lam_call call; /* lacks only `compute` */

	uint64_t seed, draws;
	bool large;
	lam_arena arena; /* the caller frees it */
} lam_example;

typedef struct {
	const char *name;
	const lam_op *op;
	void (*shape)(lam_example *e);
} lam_checked_op;

/* Up to one without a name. */
extern const lam_checked_op lam_checked_ops[];

/* One seed in ten gives a shape that crosses the kernels' tiles, slabs and blocks. */
void lam_example_make(lam_example *example, const lam_checked_op *op, uint64_t seed);
