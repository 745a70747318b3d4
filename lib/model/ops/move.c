/* move.c: ops that only move channels. */
#include "model/architecture.h"
#include "model/primitives.h"

static void copy(const lam_node *node, const lam_call *c)
{
	if (c->out != c->in[0])
		memcpy(c->out, c->in[0], node->width * sizeof *c->out);
}

static void copy_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_cmul_backward(c->compute->kernels, 1, g->out, g->in[0], node->width);
}

const lam_op lam_op_copy = { "copy", .row = copy, .in_place = true, .backward = copy_backward };

static void bind_slice(lam_binder *b, lam_node *node)
{
	node->width = lam_bind_width(b, node, 0);
	node->factor = (float)(b->row->number == LAM_OWN_LAYER ? b->layer : b->row->number);
}

static void slice(const lam_node *node, const lam_call *c)
{
	memcpy(c->out, c->in[0] + (size_t)node->factor * node->width, node->width * sizeof *c->out);
}

static void slice_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	lam_cmul_backward(c->compute->kernels, 1, g->out,
			  g->in[0] + (size_t)node->factor * node->width, node->width);
}

const lam_op lam_op_slice = { "slice", bind_slice, slice, .backward = slice_backward };

static void unpair(const lam_node *node, const lam_call *c)
{
	size_t size = node->settings->head_size;
	for (size_t head = 0; head < node->width; head += size)
		c->compute->kernels->row->unpair(c->in[0] + head, c->out + head, size / 2);
}

static void unpair_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	(void)c;
	size_t size = node->settings->head_size;
	for (size_t head = 0; head < node->width; head += size)
		for (size_t i = 0; i < size; i++)
			g->in[0][head + i] += g->out[head + i % 2 * (size / 2) + i / 2];
}

const lam_op lam_op_unpair = { "unpair", .row = unpair, .in_place = true,
			       .backward = unpair_backward };
