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

static void bind_weigh(lam_binder *b, lam_node *node)
{
	lam_bind_weight(b, node, "", (lam_weight){ .rank = 1, .shape = { node->width } });
}

static void weigh(const lam_node *node, const lam_call *c)
{
	const float *weight = node->weights[0].vector;
	for (size_t i = 0; i < node->width; i++)
		c->out[i] = c->in[0][i] * weight[i];
}

const lam_op lam_op_weigh = { "weigh", bind_weigh, weigh, .in_place = true };

static void bind_gain(lam_binder *b, lam_node *node)
{
	lam_bind_weight(b, node, "", (lam_weight){ .rank = 1, .shape = { 1 }, .optional = true });
}

static void gain(const lam_node *node, const lam_call *c)
{
	const float *weight = node->weights[0].vector;
	c->compute->kernels->row->add(NULL, c->in[0], weight ? *weight : 1, c->out, node->width);
}

const lam_op lam_op_gain = { "gain", bind_gain, gain, .in_place = true };

static void softcap(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->softcap(c->in[0], node->factor, c->out, node->width);
}

const lam_op lam_op_softcap = { "softcap", .row = softcap, .in_place = true };

static void activate(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->activate(node->settings->activation, c->in[0], c->in[1], c->out,
					   node->width);
}

const lam_op lam_op_activation = { "activation", .row = activate, .in_place = true };
