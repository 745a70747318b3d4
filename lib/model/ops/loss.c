/* loss.c: ops that give one number for each token. */
#include "kernels/math.h"
#include "model/ops.h"
#include "model/primitives.h"

enum { PIECE = 1024 };

/* Sums exp(logit - top) over all but the target, and adds each term times `factor` to dx, if set.
 * Leaving the target out keeps the digits of a token that was all but certain. */
static double rivals(const lam_node *node, const lam_call *c, float top, float factor, float *dx)
{
	const lam_kernels *k = c->compute->kernels;
	size_t width = node->inputs[0]->width, target = (size_t)c->ids[0];
	double total = 0;
	for (size_t at = 0; at < width; at += PIECE) {
		size_t count = LAM_MIN(width - at, (size_t)PIECE);
		float powers[PIECE];
		for (size_t i = 0; i < count; i++)
			powers[i] = LAM_MAX(-60, c->in[0][at + i] - top); /* as in softmax */
		k->row->exp(powers, powers, count);
		if (target - at < count)
			powers[target - at] = 0;
		total += k->sum->floats((const uint8_t *)powers, count);
		lam_cmul_backward(k, factor, powers, dx ? dx + at : NULL, count);
	}
	return total;
}

static void cross_entropy(const lam_node *node, const lam_call *c)
{
	float top = lam_row_max(c->in[0], node->inputs[0]->width), own = c->in[0][c->ids[0]] - top;
	*c->out = (float)(lam_log(rivals(node, c, top, 0, NULL) + lam_exp(own)) - own);
}

static void cross_entropy_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	float top = lam_row_max(c->in[0], node->inputs[0]->width), own = c->in[0][c->ids[0]] - top;
	double others = rivals(node, c, top, 0, NULL), factor = *g->out / (others + lam_exp(own));
	rivals(node, c, top, (float)factor, g->in[0]);
	g->in[0][c->ids[0]] -= (float)(others * factor);
}

const lam_op lam_op_cross_entropy = { "cross_entropy", .row = cross_entropy,
				      .backward = cross_entropy_backward };

static void mse(const lam_node *node, const lam_call *c)
{
	size_t width = node->inputs[0]->width;
	double total = 0;
	for (size_t i = 0; i < width; i++)
		total += (double)(c->in[0][i] - c->in[1][i]) * (c->in[0][i] - c->in[1][i]);
	*c->out = (float)(total / (double)width);
}

static void mse_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	size_t width = node->inputs[0]->width;
	for (size_t i = 0; i < width; i++) {
		float slope = 2 * (c->in[0][i] - c->in[1][i]) / (float)width * *g->out;
		g->in[0][i] += slope;
		g->in[1][i] -= slope;
	}
}

const lam_op lam_op_mse = { "mse", .row = mse, .backward = mse_backward };
