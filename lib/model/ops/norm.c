/* norm.c: RMS norm and LayerNorm. */
#include "model/architecture.h"

static void bind_rms_norm(lam_binder *b, lam_node *node)
{
	lam_bind_weight(b, node, ".weight",
			(lam_weight){ .rank = 1,
				      .shape = { lam_bind_width(b, node, node->width) },
				      .optional = !b->row->gguf,
				      .offset = node->settings->norm_offset });
}

static void bind_layer_norm(lam_binder *b, lam_node *node)
{
	bind_rms_norm(b, node);
	lam_bind_weight(b, node, ".bias", node->weights[0]);
}

static void norm(const lam_node *node, const lam_call *c)
{
	bool centered = node->op == &lam_op_layer_norm;
	size_t run = node->weights[0].shape[0];
	for (size_t at = 0; at < node->width; at += run)
		c->compute->kernels->row->norm(
			c->in[0] + at, centered, node->settings->epsilon, node->weights[0].vector,
			centered ? node->weights[1].vector : NULL, c->out + at, run);
}

const lam_op lam_op_rms_norm = { "rms_norm", bind_rms_norm, norm, .in_place = true };
const lam_op lam_op_layer_norm = { "layer_norm", bind_layer_norm, norm, .in_place = true };
