/* node.c: one node, applied on its own. */
#include "model/ops.h"

/* In place: a copy of fresh fields would wait for their stores, once for each row. */
static inline void narrow(const lam_node *node, lam_call *call, size_t token)
{
	call->position += token;
	call->tokens = 1;
	call->ids = call->ids ? call->ids + token : NULL;
	call->out += token * node->width;
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		call->in[i] += token * node->inputs[i]->width;
}

void lam_node_run_row(const lam_node *node, const lam_call *call, size_t token)
{
	lam_call one = *call;
	narrow(node, &one, token);
	node->op->row(node, &one);
}

typedef struct {
	const lam_node *node;
	const lam_call *call;
	const lam_gradients *gradients;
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

static void backward_chunk(void *context, size_t token, int thread)
{
	(void)thread;
	const application *a = context;
	const lam_node *node = a->node;
	lam_call one = *a->call;
	narrow(node, &one, token);
	lam_gradients g = *a->gradients;
	g.out += token * node->width;
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		g.in[i] += token * node->inputs[i]->width;
	node->op->backward(node, &one, &g);
}

void lam_node_backward(const lam_node *node, const lam_call *call, const lam_gradients *g)
{
	application a = { node, call, g };
	if (node->op->batch)
		node->op->backward(node, call, g);
	else if (!g->weights || !node->weight_count)
		lam_pool_run(call->compute->pool, call->tokens, backward_chunk, &a);
	else /* every token adds to the same weights, and the order decides the bits */
		for (size_t token = 0; token < call->tokens; token++)
			backward_chunk(&a, token, 0);
}
