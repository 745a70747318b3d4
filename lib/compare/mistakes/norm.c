/* norm.c: mistakes in a norm's weight, its epsilon and its kind. */
#include <math.h>

#include "compare/mistakes/mistake.h"

static bool is_norm(const lam_node *node)
{
	return node->op == &lam_op_rms_norm || node->op == &lam_op_layer_norm;
}

static void propose_once(const lam_case *c)
{
	if (is_norm(c->node))
		lam_propose(c, (lam_edit){ 0 });
}

static void propose_offsets(const lam_case *c)
{
	if (!is_norm(c->node))
		return;
	lam_propose(c, (lam_edit){ .value = 1 });
	lam_propose(c, (lam_edit){ .value = -1,
				   .text = "its weight is off by {}, as if the 1 of weight + 1 "
					   "were missing" });
}

static void offset_weight(lam_run *run, const lam_edit *edit)
{
	if (!run->weights[0].vector)
		return;
	float *weight = lam_run_vector(run, 0);
	for (size_t i = 0; i < run->weights[0].shape[0]; i++)
		weight[i] += (float)edit->value;
}

static void drop_weight(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	run->weights[0].vector = NULL;
}

static void propose_epsilons(const lam_case *c)
{
	double own = c->node->settings->epsilon;
	if (!is_norm(c->node))
		return;
	lam_propose(c, (lam_edit){ .value = own, .own = own });
	lam_propose(c, (lam_edit){ .value = 0, .own = own });
	for (int power = -8; power <= 0; power++)
		lam_propose(c, (lam_edit){ .value = pow(10, power), .own = own });
}

static void set_epsilon(lam_run *run, const lam_edit *edit)
{
	run->settings.epsilon = (float)fmax(edit->value, 1e-30);
}

/* Calls the model's op on each run of channels, with the epsilon that has the mistake's effect. */
static void norm_with(const lam_node *node, const lam_call *call,
		      double (*epsilon)(const lam_run *run, double squares, double count))
{
	const lam_run *run = (const lam_run *)node;
	lam_settings settings = run->settings;
	lam_node part = *node;
	part.op = run->original->op;
	part.settings = &settings;
	part.width = run->weights[0].shape[0];
	for (size_t at = 0; at < node->width; at += part.width) {
		double sum = 0, squares = 0, count = (double)part.width;
		for (const float *x = call->in[0] + at; x < call->in[0] + at + part.width; x++) {
			sum += *x;
			squares += (double)*x * *x;
		}
		squares -= part.op == &lam_op_layer_norm ? sum * sum / count : 0;
		settings.epsilon = (float)epsilon(run, squares, count);
		part.op->row(&part, &(lam_call){ call->compute, .in = { call->in[0] + at },
						 .out = call->out + at });
	}
}

static double outside_root(const lam_run *run, double squares, double count)
{
	return run->parameter * (2 * sqrt(squares / count) + run->parameter);
}

static double unbiased(const lam_run *run, double squares, double count)
{
	return run->settings.epsilon + squares / (count - 1) - squares / count;
}

static void loose_norm(const lam_node *node, const lam_call *call)
{
	norm_with(node, call, ((const lam_run *)node)->variant ? unbiased : outside_root);
}

static const lam_op op_loose_norm = { "norm", .row = loose_norm };

static void propose_own_epsilon(const lam_case *c)
{
	if (is_norm(c->node))
		lam_propose(c, (lam_edit){ .value = c->node->settings->epsilon,
					   .own = c->node->settings->epsilon });
}

static void move_epsilon(lam_run *run, const lam_edit *edit)
{
	run->node.op = &op_loose_norm;
	run->parameter = edit->value;
}

static void unbias(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	run->node.op = &op_loose_norm;
	run->variant = 1;
}

static void swap_kind(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	if (run->original->op == &lam_op_rms_norm) {
		run->node.op = &lam_op_layer_norm;
		run->weights[1].vector = NULL;
	} else {
		run->node.op = &lam_op_rms_norm;
	}
}

/* Standing in for LayerNorm, the RMS norm has left the bias out. */
static void restore_bias(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	size_t width = run->node.width;
	for (size_t i = run->from * width; i < run->to * width; i++)
		run->out[i] += run->weights[1].vector[i % run->weights[1].shape[0]];
}

/* The sum is then infinite, and the row comes out as zeros. */
static void overflow_squares(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	size_t width = run->node.width;
	for (size_t i = run->from * width; i < run->to * width; i++)
		if (run->in[0][i] * run->in[0][i] >= 65520)
			memset(run->out + i - i % width, 0, width * sizeof *run->out);
}

const lam_mistake lam_norm_mistakes[] = {
	{ "norm", NULL, propose_offsets, offset_weight,
	  .text = "adds {} to its weight, which this model does not, or has done already",
	  LAM_LINEAR, true },
	{ "norm", NULL, propose_once, drop_weight, .text = "leaves out its weight",
	  .shared = true },
	{ "norm", NULL, propose_epsilons, set_epsilon,
	  .text = "has the epsilon {}, where this model has {}", LAM_LINEAR, true },
	{ "norm", NULL, propose_own_epsilon, move_epsilon,
	  .text = "adds its epsilon of {} outside the square root", LAM_LINEAR, true },
	{ "norm", NULL, propose_once, unbias, .text = "divides its sum of squares by n - 1",
	  .shared = true, .gross = true },
	{ "norm", &lam_op_rms_norm, NULL, swap_kind,
	  .text = "takes the mean off, which an RMS norm does not", .shared = true },
	{ "norm", &lam_op_layer_norm, NULL, swap_kind, restore_bias, "does not take the mean off",
	  .shared = true },
	{ "norm", &lam_op_layer_norm, NULL, lam_leave_bias_out, .text = "leaves out its bias",
	  .shared = true },
	{ "norm", NULL, propose_once, lam_leave_op_out, .text = "is left out" },
	{ "overflow", &lam_op_rms_norm, .after = overflow_squares,
	  .text = "squares its input in f16, where values above 256 overflow", .shared = true },
	{ 0 },
};
