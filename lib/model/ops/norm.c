/* norm.c: RMS norm and LayerNorm. */
#include "model/architecture.h"
#include "model/primitives.h"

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

static void norm_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	size_t run = node->weights[0].shape[0];
	bool centered = node->op == &lam_op_layer_norm;
	const float *weight = node->weights[0].vector;
	float *dweight = lam_weight_gradient(g, 0),
	      *dbias = centered ? lam_weight_gradient(g, 1) : NULL;
	for (size_t at = 0; at < node->width; at += run) {
		const float *x = c->in[0] + at, *dy = g->out + at;
		double n = (double)run, squares = 0, along = 0, level = 0;
		double mean =
			centered ? c->compute->kernels->sum->floats((const uint8_t *)x, run) / n
				 : 0;
		for (size_t i = 0; i < run; i++) {
			double dunit = weight ? (double)dy[i] * weight[i] : dy[i];
			squares += (x[i] - mean) * (x[i] - mean);
			along += (x[i] - mean) * dunit;
			level += dunit;
		}
		/* What would only stretch the row, or shift it, is taken off. */
		double scale = 1 / sqrt(squares / n + node->settings->epsilon);
		double stretch = along / n * scale, shift = centered ? level / n : 0;
		for (size_t i = 0; i < run; i++) {
			double dunit = weight ? (double)dy[i] * weight[i] : dy[i],
			       unit = (x[i] - mean) * scale;
			g->in[0][at + i] += (float)(scale * (dunit - shift - unit * stretch));
			if (dweight)
				dweight[i] += dy[i] * (float)unit;
		}
		lam_cmul_backward(c->compute->kernels, 1, dy, dbias, run);
	}
}

const lam_op lam_op_rms_norm = { "rms_norm", bind_rms_norm, norm, .in_place = true,
				 .backward = norm_backward };
const lam_op lam_op_layer_norm = { "layer_norm", bind_layer_norm, norm, .in_place = true,
				   .backward = norm_backward };
