/* linear.c: a matrix times each token's row. */
#include "model/architecture.h"

static void bind_linear(lam_binder *b, lam_node *node)
{
	node->width =
		lam_bind_width(b, node, node->settings->width) * (size_t)LAM_MAX(b->row->number, 1);
	lam_bind_weight(
		b, node, ".weight",
		(lam_weight){ .rank = 2, .shape = { node->width, node->inputs[0]->width } });
	lam_bind_weight(b, node, ".bias",
			(lam_weight){ .rank = 1, .shape = { node->width }, .optional = true });
}

lam_product lam_linear_product(const lam_node *node, const lam_call *c)
{
	return (lam_product){ &node->weights[0].matrix, .bias = node->weights[1].vector,
			      .tokens = c->tokens, .x = c->in[0], .y = c->out };
}

static bool linear(const lam_node *node, const lam_call *c, lam_err *err)
{
	(void)err;
	lam_product product = lam_linear_product(node, c);
	lam_multiply(c->compute, &product, 1);
	return true;
}

const lam_op lam_op_linear = { "linear", bind_linear, .batch = linear };
