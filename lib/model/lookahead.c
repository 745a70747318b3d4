#include "model/lookahead.h"

#include "model/mixture.h"

static bool is_hidden_state(const lam_node *node)
{
	return strcmp(node->label, "attn_residual") == 0;
}

/* Runs the nodes that lead from a hidden state to this one on `state` instead. */
static bool replay(const lam_stage *s, const lam_node *node, const float *state, float *out,
		   lam_err *err)
{
	const lam_node *input = node->inputs[0];
	float *own = is_hidden_state(input) ? NULL : lam_alloc(input->width, sizeof *own);
	lam_call call = { s->compute, .tokens = 1,	 .in = { own ? own : state },
			  .out = out, .store = s->store, .preference = s->preference };
	bool ok = (!own || replay(s, input, state, own, err)) && lam_node_run(node, &call, err);
	free(own);
	return ok;
}

static const lam_node *route_of(const lam_node *experts)
{
	const lam_node *node = experts->inputs[1];
	while (node->op != &lam_op_route)
		node = node->inputs[0];
	return node;
}

bool lam_look_ahead(const lam_stage *s, const lam_node *node, const lam_step *step, lam_err *err)
{
	const lam_node *next = node + 1, *end = s->model->nodes + s->plan.end, *state = node;
	while (next < end && next->op != &lam_op_experts)
		next++;
	if (next == end)
		return true;
	while (!is_hidden_state(state))
		state = state->inputs[0];

	float weights[LAM_MAX_EXPERTS];
	if (!replay(s, route_of(next), lam_stage_rows(s, state, step, 1), weights, err))
		return false;
	uint32_t ids[LAM_MAX_GUESSES];
	lam_expert guesses[LAM_MAX_GUESSES];
	size_t count = LAM_MIN(s->guesses, next->settings->experts_used);
	lam_largest(weights, next->settings->experts, ids, count);
	for (size_t i = 0; i < count; i++)
		guesses[i] = lam_expert_of(next, ids[i]);
	lam_store_foresee(s->store, next->layer, guesses, count);
	return true;
}
