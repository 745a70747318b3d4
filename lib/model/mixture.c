/* mixture.c: the settings of a mixture of experts, and the ways in which its weights are stored.
 *
 * A node has two weights if each expert's gate and up are halves of one matrix, three if there is
 * a stack of matrices for each projection, and otherwise three for each expert. */
#include "model/mixture.h"

static const char *const PARTS[LAM_EXPERT_PARTS] = { "gate", "up", "down" };

void lam_read_mixture(lam_config *c, lam_settings *s)
{
	s->has_experts = true;
	s->experts =
		lam_config_size(c, "expert_count", "num_local_experts|num_experts",
				s->experts ? (double)s->experts : LAM_REQUIRED, LAM_MAX_EXPERTS);
	s->experts_used = lam_config_size(
		c, "expert_used_count", "num_experts_per_tok|top_k_experts",
		s->experts_used ? (double)s->experts_used : LAM_REQUIRED, LAM_MAX_EXPERTS);
	if (s->experts_used > s->experts)
		lam_config_fail(c, "a token cannot use %zu experts of %zu", s->experts_used,
				s->experts);
	s->expert_width = lam_config_size(
		c, "expert_feed_forward_length", "moe_intermediate_size|expert_intermediate_size",
		(double)(s->expert_width ? s->expert_width : s->ffn_width), LAM_MAX_WIDTH);
}

static lam_weight stack_of(const lam_node *node, int part)
{
	const lam_settings *s = node->settings;
	return part == LAM_DOWN
		       ? (lam_weight){ .rank = 3,
				       .shape = { s->experts, node->width, s->expert_width } }
		       : (lam_weight){ .rank = 3,
				       .shape = { s->experts, s->expert_width, node->width } };
}

static void bind_as(lam_binder *b, lam_node *node, const char *suffix, const char *role,
		    lam_weight w)
{
	lam_bind_weight(b, node, suffix, w);
	node->weights[node->weight_count - 1].role =
		lam_arena_format(&b->model->arena, "blk.%d.ffn_%s_exps.weight", b->layer, role);
}

static bool bind_fused(lam_binder *b, lam_node *node, const char *gate_up, const char *down)
{
	if (!lam_bind_has(b, gate_up))
		return false;
	lam_weight both = stack_of(node, LAM_GATE);
	both.shape[1] *= 2;
	both.halved = true;
	bind_as(b, node, gate_up, "gate_up", both);
	bind_as(b, node, down, PARTS[LAM_DOWN], stack_of(node, LAM_DOWN));
	return true;
}

static void bind_stacks(lam_binder *b, lam_node *node)
{
	for (int part = 0; part < LAM_EXPERT_PARTS; part++) {
		char suffix[32];
		snprintf(suffix, sizeof suffix, "_%s_exps.weight", PARTS[part]);
		lam_bind_weight(b, node, suffix, stack_of(node, part));
	}
}

/* Stops at the first that is missing, so that a config alone cannot ask for millions. */
static void bind_one_by_one(lam_binder *b, lam_node *node)
{
	for (size_t i = 0; i < node->settings->experts * LAM_EXPERT_PARTS; i++) {
		int part = (int)(i % LAM_EXPERT_PARTS);
		lam_weight stack = stack_of(node, part);
		char suffix[64];
		snprintf(suffix, sizeof suffix, "experts.%zu.%s_proj.weight", i / LAM_EXPERT_PARTS,
			 PARTS[part]);
		bind_as(b, node, suffix, PARTS[part],
			(lam_weight){ .rank = 2, .shape = { stack.shape[1], stack.shape[2] } });
		if (!node->weights[i].tensor)
			return;
	}
}

void lam_bind_experts(lam_binder *b, lam_node *node)
{
	if (b->model->source->gguf) {
		if (!bind_fused(b, node, "_gate_up_exps.weight", "_down_exps.weight"))
			bind_stacks(b, node);
	} else if (!bind_fused(b, node, "experts.gate_up_proj", "experts.down_proj") &&
		   !bind_fused(b, node, "input_linear.weight", "output_linear.weight")) {
		bind_one_by_one(b, node);
	}
}

const lam_weight *lam_expert_weight(const lam_node *node, uint32_t id, size_t part)
{
	size_t index = node->weights->halved	  ? part == LAM_DOWN
		       : node->weights->rank == 3 ? part
						  : (size_t)id * LAM_EXPERT_PARTS + part;
	return &node->weights[index];
}

size_t lam_expert_offset(const lam_node *node, uint32_t id, size_t part)
{
	const lam_weight *w = lam_expert_weight(node, id, part);
	size_t matrices = w->halved ? 2 * (size_t)id + part : w->rank == 3 ? id : 0;
	return matrices * node->settings->expert_width * node->width;
}

lam_expert lam_expert_of(const lam_node *node, uint32_t id)
{
	lam_expert e = { id };
	size_t inner = node->settings->expert_width;
	for (size_t part = 0; part < LAM_EXPERT_PARTS; part++) {
		const lam_weight *w = lam_expert_weight(node, id, part);
		lam_matrix matrix = w->matrix;
		if (w->rank == 3)
			matrix.data += id * lam_matrix_size(&matrix);
		e.parts[part] = w->halved ? lam_matrix_rows(&matrix, part * inner, inner) : matrix;
		e.files[part] = w->tensor->file;
	}
	return e;
}
