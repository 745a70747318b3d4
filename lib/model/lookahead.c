#include "model/lookahead.h"

#include "model/mixture.h"

enum { USES_OF_EACH = 16 };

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

static bool guess_by_router(const lam_stage *s, const lam_node *node, const lam_node *next,
			    const lam_step *step, uint32_t *ids, lam_err *err)
{
	while (!is_hidden_state(node))
		node = node->inputs[0];
	float weights[LAM_MAX_EXPERTS];
	if (!replay(s, route_of(next), lam_stage_rows(s, node, step, 1), weights, err))
		return false;
	lam_largest(weights, next->settings->experts, ids, s->guesses);
	return true;
}

/* So many tokens use nearly all the experts, in ascending order. */
static size_t guess_first(const lam_stage *s, const lam_node *next, size_t tokens, uint32_t *ids)
{
	const lam_settings *settings = next->settings;
	size_t count = 0;
	if (tokens * settings->experts_used < USES_OF_EACH * settings->experts)
		return 0;
	for (uint32_t e = 0; e < settings->experts && count < s->guesses; e++)
		if (!lam_store_holds(s->store, next->layer, e))
			ids[count++] = e;
	return count;
}

bool lam_look_ahead(const lam_stage *s, const lam_node *node, const lam_step *step, lam_err *err)
{
	const lam_node *next = node + 1, *end = s->model->nodes + s->plan.end;
	while (next < end && next->op != &lam_op_experts)
		next++;
	size_t tokens = next < end ? lam_stage_row_count(s, next, step) : 0, count = s->guesses;
	/* Guesses would be dropped, and read again, if this layer took the slots in turns. */
	size_t uses = LAM_MIN(step->tokens * node->settings->experts_used, node->settings->experts);
	if (!tokens || uses > lam_store_slots(s->store))
		return true;

	uint32_t ids[LAM_MAX_GUESSES];
	if (tokens > 1)
		count = guess_first(s, next, tokens, ids);
	else if (!guess_by_router(s, node, next, step, ids, err))
		return false;
	lam_expert guesses[LAM_MAX_GUESSES];
	for (size_t i = 0; i < count; i++)
		guesses[i] = lam_expert_of(next, ids[i]);
	lam_store_foresee(s->store, next->layer, guesses, count);
	return true;
}
