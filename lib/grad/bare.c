#include "grad/bare.h"

#include "model/primitives.h"

static void softmax(const lam_node *node, const lam_call *c)
{
	size_t seen = node->op == &lam_op_causal_softmax ? c->position + 1 : node->width;
	lam_softmax_row(c->compute->kernels, c->in[0], 0, LAM_MIN(seen, node->width), c->out,
			node->width);
}

static void softmax_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_softmax_backward(c->out, g->out, g->in[0], node->width);
}

const lam_op lam_op_softmax = { "softmax", .row = softmax, .backward = softmax_backward };
const lam_op lam_op_causal_softmax = { "causal_softmax", .row = softmax,
				       .backward = softmax_backward };

static void hadamard(const lam_node *node, const lam_call *c)
{
	for (size_t i = 0; i < node->width; i++)
		c->out[i] = c->in[0][i] * c->in[1][i];
}

static void hadamard_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_hadamard_backward(c->in[0], c->in[1], g->out, g->in[0], g->in[1], node->width);
}

const lam_op lam_op_hadamard = { "hadamard", .row = hadamard, .backward = hadamard_backward };
