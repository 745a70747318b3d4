/* node.c: one node, applied on its own. */
#include "model/ops.h"

void lam_node_run_row(const lam_node *node, const lam_call *call, size_t token)
{
	lam_call one = { call->compute,
			 call->position + token,
			 1,
			 call->ids ? call->ids + token : NULL,
			 .out = call->out + token * node->width,
			 .store = call->store,
			 .preference = call->preference };
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		one.in[i] = call->in[i] + token * node->inputs[i]->width;
	node->op->row(node, &one);
}

typedef struct {
	const lam_node *node;
	const lam_call *call;
} application;

static void row_chunk(void *context, size_t token, int thread)
{
	(void)thread;
	const application *a = context;
	lam_node_run_row(a->node, a->call, token);
}

bool lam_node_run(const lam_node *node, const lam_call *call, lam_err *err)
{
	if (node->op->batch)
		return node->op->batch(node, call, err);
	lam_pool_run(call->compute->pool, call->tokens, row_chunk, &(application){ node, call });
	return true;
}
