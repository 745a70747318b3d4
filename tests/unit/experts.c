/* A dump that is replayed may route a token to no expert. Its sum is then zero, not stale. */
#include "check.h"
#include "model/mixture.h"

int main(void)
{
	lam_err err;
	lam_compute compute;
	lam_arena arena = { 0 };
	lam_model *model =
		lam_model_open(lam_arena_format(&arena, "%s/olmoe", getenv("TINY")), &err);
	CHECK(model && lam_compute_start(&compute, 1, true, &err), "%s\n", err.text);
	lam_model_load(model, 0, model->count);
	const lam_node *node = model->nodes;
	while (node->op != &lam_op_experts)
		node++;

	lam_call call = { &compute, 0, 1,
			  .out = lam_arena_alloc(&arena, node->width, sizeof(float)) };
	for (int i = 0; i < 2; i++)
		call.in[i] = lam_arena_alloc(&arena, node->inputs[i]->width, sizeof(float));
	memset(call.out, 1, node->width * sizeof(float));
	CHECK(lam_node_run(node, &call, &err), "%s\n", err.text);
	for (size_t i = 0; i < node->width; i++)
		CHECK(call.out[i] == 0);

	lam_compute_stop(&compute);
	lam_model_close(model);
	lam_arena_free(&arena);
}
