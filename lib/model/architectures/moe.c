/* moe.c: OLMoE, Qwen3-MoE and Granite MoE, which are Llama with experts for a feed-forward step. */
#include "model/architectures/llama.h"
#include "model/mixture.h"

/* clang-format off */
static const lam_row whole_norms[] = {
	{ "q_norm", &lam_op_rms_norm, { "q" }, "attn_q_norm", "self_attn.q_norm" },
	{ "k_norm", &lam_op_rms_norm, { "k" }, "attn_k_norm", "self_attn.k_norm" },
	{ 0 },
};

static const lam_row experts[] = {
	{ "router_logits",  &lam_op_linear,  { "ffn_norm" }, "ffn_gate_inp", "mlp.gate", LAM_SETTING(experts), .when = LAM_SETTING(has_experts) },
	{ "router_weights", &lam_op_route,   { "router_logits" },                            .when = LAM_SETTING(has_experts) },
	{ "ffn_out",        &lam_op_experts, { "ffn_norm", "router_weights" }, "ffn", "mlp.", .when = LAM_SETTING(has_experts) },
	{ 0 },
};

static const lam_row granite_experts[] = {
	{ "router_logits",  &lam_op_linear,  { "ffn_norm" }, "ffn_gate_inp", "block_sparse_moe.router.layer|block_sparse_moe.router", LAM_SETTING(experts) },
	{ "router_weights", &lam_op_route,   { "router_logits" } },
	{ "ffn_out",        &lam_op_experts, { "ffn_norm", "router_weights" }, "ffn", "block_sparse_moe." },
	{ 0 },
};

static const lam_row granite_head[] = {
	{ "final_norm", &lam_op_rms_norm, { "output" },     "output_norm", "norm" },
	{ ".scores",    &lam_op_linear,   { "final_norm" }, "output",      "lm_head", LAM_SETTING(vocabulary), .tied = lam_llama_embedding },
	{ "logits",     &lam_op_scale,    { "scores" }, .factor = LAM_SETTING(logit_scale) },
	{ 0 },
};
/* clang-format on */

static void read_olmoe(lam_config *c, lam_settings *s)
{
	*s = (lam_settings){ .context = 4096, .epsilon = 1e-5f, .experts = 64, .experts_used = 8 };
	lam_llama_read(c, s);
	lam_read_mixture(c, s);
	s->renormalizes = lam_config_flag(c, NULL, "norm_topk_prob", false);
}

static bool is_listed(const json_t *list, size_t layer)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (json_number_value(json_array_get(list, i)) == (double)layer)
			return true;
	return false;
}

/* A GGUF cannot say that it has dense layers, or that it does not renormalize. */
static void read_qwen3moe(lam_config *c, lam_settings *s)
{
	*s = (lam_settings){
		.context = 32768, .experts = 128, .experts_used = 8, .expert_width = 768
	};
	lam_llama_read(c, s);
	lam_read_mixture(c, s);
	s->renormalizes = lam_config_flag(c, NULL, "norm_topk_prob", !c->root);
	size_t step = lam_config_size(c, NULL, "decoder_sparse_step", 1, LAM_MAX_LAYERS);
	s->has_ffn = (c->layer + 1) % step ||
		     is_listed(lam_config_items(c, c->json, "mlp_only_layers"), c->layer);
	s->has_experts = !s->has_ffn;
	if (lam_config_flag(c, NULL, "use_sliding_window", false))
		lam_read_window(c, s);
}

static void read_granitemoe(lam_config *c, lam_settings *s)
{
	*s = (lam_settings){
		.experts = 8, .experts_used = 2, .renormalizes = true, .interleaved = !c->root
	};
	lam_llama_read(c, s);
	lam_read_mixture(c, s);
	s->embedding_scale = lam_config_positive(c, "embedding_scale", "embedding_multiplier", 1);
	s->residual_scale = lam_config_positive(c, "residual_scale", "residual_multiplier", 1);
	s->attention_scale = lam_config_positive(c, "attention.scale", "attention_multiplier",
						 c->root ? 1 : s->attention_scale);
	s->logit_scale = 1 / lam_config_positive(c, "logit_scale", "logits_scaling", 1);
}

static const lam_architecture olmoe = {
	.name = "olmoe",
	.model_types = { "olmoe" },
	.layer_name = "layers",
	.read = read_olmoe,
	.embedding = lam_llama_embedding,
	.layer = { lam_llama_projections, whole_norms, lam_llama_attention, experts,
		   lam_llama_output },
	.head = lam_llama_head,
};
LAM_ARCHITECTURE(olmoe);

static const lam_architecture qwen3moe = {
	.name = "qwen3moe",
	.model_types = { "qwen3_moe" },
	.layer_name = "layers",
	.read = read_qwen3moe,
	.embedding = lam_llama_embedding,
	.layer = { lam_llama_projections, lam_qwen3_head_norms, lam_llama_attention, lam_llama_ffn,
		   experts, lam_llama_output },
	.head = lam_llama_head,
};
LAM_ARCHITECTURE(qwen3moe);

static const lam_architecture granitemoe = {
	.name = "granitemoe",
	.model_types = { "granitemoe" },
	.layer_name = "layers",
	.read = read_granitemoe,
	.embedding = lam_llama_embedding,
	.layer = { lam_llama_projections, lam_llama_attention, granite_experts, lam_llama_output },
	.head = granite_head,
};
LAM_ARCHITECTURE(granitemoe);
