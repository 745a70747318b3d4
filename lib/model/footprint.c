#include "model/footprint.h"

#include "base/panels.h"
#include "model/mixture.h"

enum {
	PREPARED_BYTES = 6, /* for an activation: as binary32, and rounded for a gate beside it */
	ID_BYTES = 32,	    /* as text and as a number, in arrays that double */
	PARTIALS_A_THREAD = 192,
	USUAL_FRAME = 512, /* tokens; a frame has been read before anyone can make room for it */
};

size_t lam_mapped_footprint(const lam_stage *s)
{
	const lam_source *source = s->model->source;
	size_t files = 0, size = 0;
	for (size_t i = 0; i < source->file_count; i++)
		files += source->files[i]->size;
	lam_weight_walk all = lam_weights_of(s->model, s->plan.first, s->plan.end);
	for (const lam_weight *w; (w = lam_next_weight(&all));)
		size += lam_tensor_size(w->tensor) + 2 * (size_t)LAM_MAP_GRAIN;
	return LAM_MIN(files, size);
}

/* What the kernels keep in compute->shared while they run a node. */
static size_t shared_scratch(const lam_stage *s, const lam_node *node, size_t tokens, size_t length)
{
	const lam_settings *settings = node->settings;
	if (node->op == &lam_op_attention) {
		size_t most = PARTIALS_A_THREAD * (size_t)lam_pool_size(s->compute->pool);
		return LAM_MIN(tokens * settings->heads, most) * lam_ceil_div(length, LAM_SEGMENT) *
		       lam_partial_size(settings->head_size);
	}
	if (node->op->row)
		return 0;
	size_t cols = node->inputs[0]->width;
	if (node->op == &lam_op_experts) {
		cols = LAM_MAX(cols, settings->expert_width);
		tokens = lam_wave_rows(settings, tokens);
	}
	return tokens * lam_round_up(cols, LAM_SPAN) * PREPARED_BYTES;
}

size_t lam_step_footprint(const lam_stage *s, const lam_step *step)
{
	const lam_node *nodes = s->model->nodes;
	size_t length = step->position + step->tokens, shared = 0, spare = 0;
	size_t size = lam_pages_cost(lam_ceil_div(length, LAM_PAGE) * s->page_size);
	size = LAM_MAX(size, s->memory.size) + length * ID_BYTES;
	for (size_t i = 0; i < s->plan.slot_count; i++)
		size += lam_pages_cost(lam_stage_row_count(s, s->plan.slots[i], step) *
				       s->plan.slots[i]->width * sizeof(float));
	for (size_t n = 0; n < s->plan.first; n++)
		if (lam_plan_crosses(&s->plan, n, s->plan.first))
			size += LAM_MAX(step->tokens, (size_t)USUAL_FRAME) * nodes[n].width *
				sizeof(float);

	for (const lam_node *node = nodes + s->plan.first; node < nodes + s->plan.end; node++) {
		size_t tokens = lam_stage_row_count(s, node, step),
		       own = shared_scratch(s, node, tokens, length);
		shared = LAM_MAX(shared, own);
		own = node->op == &lam_op_experts ? lam_experts_scratch(node, tokens) : 0;
		spare = LAM_MAX(spare, own);
	}
	return size + lam_pages_cost(shared) + lam_pages_cost(spare);
}
