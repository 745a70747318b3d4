/* linear.c: a matrix times each token's row. */
#include "model/architecture.h"
#include "model/primitives.h"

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

static void linear_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_matmul_backward(c->compute, &node->weights[0].matrix, c->tokens, c->in[0], g->out,
			    g->in[0], lam_weight_gradient(g, 0));
	for (size_t t = 0; t < c->tokens; t++)
		lam_cmul_backward(c->compute->kernels, 1, g->out + t * node->width,
				  lam_weight_gradient(g, 1), node->width);
}

const lam_op lam_op_linear = { "linear", bind_linear, .batch = linear,
			       .backward = linear_backward };
