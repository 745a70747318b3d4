/* ffn.c: mistakes in activations, in routing, and in the cap on the logits. */
#include <math.h>

#include "compare/mistakes/mistake.h"
#include "model/mixture.h"

/* The first two are the kernels' own. */
enum { GELU_ERF = LAM_GELU_TANH + 1, GELU_QUICK, RELU, RELU_SQUARED, SIGMOID, ACTIVATIONS };

static const char *const names[ACTIVATIONS] = {
	[LAM_SILU] = "SiLU",
	[LAM_GELU_TANH] = "tanh GELU",
	[GELU_ERF] = "exact GELU",
	[GELU_QUICK] = "quick GELU",
	[RELU] = "ReLU",
	[RELU_SQUARED] = "squared ReLU",
	[SIGMOID] = "a plain sigmoid",
};

static float activate(int which, float x)
{
	switch (which) {
	case GELU_ERF:
		return x / 2 * erfcf(-x * (float)M_SQRT1_2);
	case GELU_QUICK:
		return x / (1 + expf(-1.702f * x));
	case RELU:
		return fmaxf(x, 0);
	case RELU_SQUARED:
		return x * fmaxf(x, 0);
	default:
		return 1 / (1 + expf(-x));
	}
}

static void loose_activation(const lam_node *node, const lam_call *c)
{
	for (size_t i = 0; i < node->width; i++)
		c->out[i] = activate(((const lam_run *)node)->variant, c->in[0][i]) *
			    (c->in[1] ? c->in[1][i] : 1);
}

static const lam_op op_loose_activation = { "activation", .row = loose_activation };

/* One expert at a time, from the model's own product. */
static bool loose_experts(const lam_node *node, const lam_call *c, lam_err *err)
{
	(void)err;
	const lam_run *run = (const lam_run *)node;
	const lam_settings *s = node->settings;
	const lam_row_kernels *k = c->compute->kernels->row;
	size_t inner = c->tokens * s->expert_width;
	uint32_t *picks = lam_alloc(c->tokens, sizeof *picks);
	float *gate = lam_alloc(2 * inner + c->tokens * node->width, sizeof *gate);
	float *up = gate + inner, *y = up + inner;
	memset(c->out, 0, c->tokens * node->width * sizeof *c->out);
	for (uint32_t id = 0; id < s->experts; id++) {
		size_t n = 0;
		for (uint32_t t = 0; t < c->tokens; t++)
			if (c->in[1][t * s->experts + id] != 0)
				picks[n++] = t;
		if (!n)
			continue;
		lam_expert e = lam_expert_of(run->original, id);
		lam_product first[] = {
			{ &e.parts[LAM_GATE], .tokens = n, .x = c->in[0], .picks = picks,
			  .y = run->parameter ? up : gate },
			{ &e.parts[LAM_UP], .tokens = n, .x = c->in[0], .picks = picks,
			  .y = run->parameter ? gate : up },
		};
		lam_multiply(c->compute, first, 2);
		if (run->variant < GELU_ERF)
			k->activate(s->activation, gate, up, gate, n * s->expert_width);
		for (size_t i = 0; run->variant >= GELU_ERF && i < n * s->expert_width; i++)
			gate[i] = activate(run->variant, gate[i]) * up[i];
		lam_multiply(c->compute,
			     &(lam_product){ &e.parts[LAM_DOWN], .tokens = n, .x = gate, .y = y },
			     1);
		for (size_t i = 0; i < n; i++) {
			float *out = c->out + picks[i] * node->width;
			k->add(out, y + i * node->width, c->in[1][picks[i] * s->experts + id], out,
			       node->width);
		}
	}
	free(picks);
	free(gate);
	return true;
}

static const lam_op op_loose_experts = { "experts", .batch = loose_experts };

static void propose_activations(const lam_case *c)
{
	int own = c->node->settings->activation;
	if (c->node->op != &lam_op_activation && c->node->op != &lam_op_experts)
		return;
	for (int which = 0; which < ACTIVATIONS; which++)
		if (which != own)
			lam_propose(c, (lam_edit){ .value = which,
						   .text = lam_arena_format(
							   &c->replay->arena,
							   "has %s, where this model has %s",
							   names[which], names[own]) });
}

static void set_activation(lam_run *run, const lam_edit *edit)
{
	run->variant = (int)edit->value;
	if (run->variant < GELU_ERF)
		run->settings.activation = (lam_activation)run->variant;
	else
		run->node.op = run->original->op == &lam_op_experts ? &op_loose_experts
								    : &op_loose_activation;
}

static void propose_swap(const lam_case *c)
{
	if (c->node->op == &lam_op_experts ||
	    (c->node->op == &lam_op_activation && c->node->inputs[1]))
		lam_propose(c, (lam_edit){ 0 });
}

static void swap_gate(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	const float *gate = run->in[0];
	if (run->original->op == &lam_op_experts) {
		run->node.op = &op_loose_experts;
		run->parameter = 1;
	} else {
		run->in[0] = run->in[1];
		run->in[1] = gate;
	}
}

static void propose_renormalizing(const lam_case *c)
{
	lam_propose(c, (lam_edit){ .text = c->node->settings->renormalizes
						   ? "does not renormalize the chosen experts' "
						     "weights, as this model does"
						   : "renormalizes the chosen experts' weights, "
						     "which this model does not" });
}

static void flip_renormalizing(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	run->settings.renormalizes ^= true;
}

/* The same mistake, made after the router's weights were dumped. */
static void renormalize_input(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	float *weights = lam_run_input(run, 1);
	size_t n = run->settings.experts;
	for (float *row = weights + run->from * n; row < weights + run->to * n; row += n) {
		float total = 0;
		for (size_t e = 0; e < n; e++)
			total += row[e];
		for (size_t e = 0; total && e < n; e++)
			row[e] /= total;
	}
}

static void propose_counts(const lam_case *c)
{
	const lam_settings *s = c->node->settings;
	lam_propose(c,
		    (lam_edit){ .value = (double)s->experts_used, .own = (double)s->experts_used });
}

static void set_count(lam_run *run, const lam_edit *edit)
{
	run->settings.experts_used =
		(size_t)fmin(fmax(edit->value, 1), (double)run->settings.experts);
}

static void propose_caps(const lam_case *c)
{
	const lam_model *m = c->replay->model;
	if (c->node != &m->nodes[m->count - 1] || c->node->op == &lam_op_softcap)
		return;
	for (int cap = 2; cap <= 256; cap *= 4)
		lam_propose(c, (lam_edit){ .value = cap });
}

static void propose_own_cap(const lam_case *c)
{
	lam_propose(c, (lam_edit){ .value = c->node->factor, .own = c->node->factor });
}

static void set_cap(lam_run *run, const lam_edit *edit)
{
	run->node.factor = (float)edit->value;
}

static void cap_result(lam_run *run, const lam_edit *edit)
{
	float *first = run->out + run->from * run->node.width;
	run->replay->compute.kernels->row->softcap(first, (float)edit->value, first,
						   (run->to - run->from) * run->node.width);
}

const lam_mistake lam_ffn_mistakes[] = {
	{ "activation", NULL, propose_activations, set_activation, .shared = true },
	{ "activation", NULL, propose_swap, swap_gate,
	  .text = "activates up and multiplies by gate: they are swapped" },
	{ "router", &lam_op_route, propose_renormalizing, flip_renormalizing },
	{ "router", &lam_op_experts, NULL, renormalize_input,
	  .text = "renormalizes the chosen experts' weights, which this model does not" },
	{ "router", &lam_op_route, propose_counts, set_count,
	  .text = "chooses {} experts, where this model chooses {}", LAM_WHOLE },
	{ "softcap", &lam_op_softcap, propose_own_cap, lam_leave_op_out,
	  .text = "does not cap the logits at {}, as this model does" },
	{ "softcap", &lam_op_softcap, propose_own_cap, set_cap,
	  .text = "caps the logits at {}, where this model does at {}", LAM_GEOMETRIC },
	{ "softcap", NULL, propose_caps, .after = cap_result,
	  .text = "caps the logits at {}, which this model does not", LAM_GEOMETRIC },
	{ 0 },
};
