/* arithmetic.c: ops on each channel alone. */
#include "model/architecture.h"

static void add(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->add(c->in[0], c->in[1], node->factor, c->out, node->width);
}

const lam_op lam_op_add = { "add", .row = add, .in_place = true };

static void scale(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->add(NULL, c->in[0], node->factor, c->out, node->width);
}

const lam_op lam_op_scale = { "scale", .row = scale, .in_place = true };

static void activate(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->activate(node->settings->activation, c->in[0], c->in[1], c->out,
					   node->width);
}

const lam_op lam_op_activation = { "activation", .row = activate, .in_place = true };
