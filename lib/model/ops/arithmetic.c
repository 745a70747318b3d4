/* arithmetic.c: ops on each channel alone. */
#include "model/architecture.h"
#include "model/primitives.h"

static void add(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->add(c->in[0], c->in[1], node->factor, c->out, node->width);
}

static void add_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_cmul_backward(c->compute->kernels, 1, g->out, g->in[0], node->width);
	lam_cmul_backward(c->compute->kernels, node->factor, g->out, g->in[1], node->width);
}

const lam_op lam_op_add = { "add", .row = add, .in_place = true, .backward = add_backward };

static void scale(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->add(NULL, c->in[0], node->factor, c->out, node->width);
}

static void scale_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_cmul_backward(c->compute->kernels, node->factor, g->out, g->in[0], node->width);
}

const lam_op lam_op_scale = { "scale", .row = scale, .in_place = true, .backward = scale_backward };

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

static void weigh_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_hadamard_backward(c->in[0], node->weights[0].vector, g->out, g->in[0],
			      lam_weight_gradient(g, 0), node->width);
}

const lam_op lam_op_weigh = { "weigh", bind_weigh, weigh, .in_place = true,
			      .backward = weigh_backward };

static void bind_gain(lam_binder *b, lam_node *node)
{
	lam_bind_weight(b, node, "", (lam_weight){ .rank = 1, .shape = { 1 }, .optional = true });
}

static void gain(const lam_node *node, const lam_call *c)
{
	const float *weight = node->weights[0].vector;
	c->compute->kernels->row->add(NULL, c->in[0], weight ? *weight : 1, c->out, node->width);
}

static void gain_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	const float *weight = node->weights[0].vector;
	float *dweight = lam_weight_gradient(g, 0);
	lam_cmul_backward(c->compute->kernels, weight ? *weight : 1, g->out, g->in[0], node->width);
	if (dweight)
		*dweight += lam_row_dot(g->out, c->in[0], node->width);
}

const lam_op lam_op_gain = { "gain", bind_gain, gain, .in_place = true, .backward = gain_backward };

static void softcap(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->softcap(c->in[0], node->factor, c->out, node->width);
}

static void softcap_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	for (size_t i = 0; i < node->width; i++) {
		float share = c->out[i] / node->factor;
		g->in[0][i] += g->out[i] * (1 - share) * (1 + share);
	}
}

const lam_op lam_op_softcap = { "softcap", .row = softcap, .in_place = true,
				.backward = softcap_backward };

static void activate(const lam_node *node, const lam_call *c)
{
	c->compute->kernels->row->activate(node->settings->activation, c->in[0], c->in[1], c->out,
					   node->width);
}

static void activation_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_activate_backward(c->compute->kernels, node->settings->activation, c->in[0], c->in[1],
			      g->out, g->in[0], g->in[1], node->width);
}

const lam_op lam_op_activation = { "activation", .row = activate, .in_place = true,
				   .backward = activation_backward };
