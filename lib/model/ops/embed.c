/* embed.c: ops that look a row up in a table. */
#include "model/architecture.h"
#include "model/primitives.h"

static void bind_embed(lam_binder *b, lam_node *node)
{
	node->width = lam_bind_width(b, node, node->settings->width);
	lam_bind_weight(b, node, ".weight",
			(lam_weight){ .rank = 2,
				      .shape = { lam_bind_entries(b, node), node->width },
				      .sparse = b->row->entries });
}

static void embed(const lam_node *node, const lam_call *c)
{
	lam_weight_read_row(node->weights, (size_t)c->ids[0], c->out);
	c->compute->kernels->row->add(NULL, c->out, node->factor, c->out, node->width);
}

static void embed_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	float *table = lam_weight_gradient(g, 0);
	if (table)
		lam_cmul_backward(c->compute->kernels, node->factor, g->out,
				  table + (size_t)c->ids[0] * node->width, node->width);
}

const lam_op lam_op_embed = { "embed", bind_embed, embed, .backward = embed_backward };

static void bind_positions(lam_binder *b, lam_node *node)
{
	lam_bind_weight(
		b, node, ".weight",
		(lam_weight){ .rank = 2, .shape = { node->settings->context, node->width } });
}

static void add_position(const lam_node *node, const lam_call *c)
{
	lam_weight_read_row(node->weights, c->position, c->out);
	c->compute->kernels->row->add(c->in[0], c->out, 1, c->out, node->width);
}

static void positions_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	float *table = lam_weight_gradient(g, 0);
	lam_cmul_backward(c->compute->kernels, 1, g->out, g->in[0], node->width);
	if (table)
		lam_cmul_backward(c->compute->kernels, 1, g->out, table + c->position * node->width,
				  node->width);
}

const lam_op lam_op_positions = { "positions", bind_positions, add_position,
				  .backward = positions_backward };
