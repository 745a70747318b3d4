/* gemma.c: Gemma 3 has a norm on each side of attention and of the feed-forward step, and most of
 * its layers see only a window. Gemma 4 adds what its settings switch on: an embedding for each
 * layer, layers that read an earlier one's keys, keys that serve as values, and experts. */
#include "model/architectures/gemma.h"

#include "model/architectures/llama.h"
#include "model/mixture.h"

/* clang-format off */
#define WHEN(name) .when = LAM_SETTING(name)

/* Layer 0 works out every layer's own embedding, side by side in one row. */
static const lam_row layer_embeddings[] = {
	{ ".ple_projected", &lam_op_linear,   { "input" },         "per_layer_model_proj", "per_layer_model_projection", LAM_SETTING(ple_total), WHEN(makes_ple), .outside = true },
	{ ".ple_projected", &lam_op_scale,    { "ple_projected" }, .factor = LAM_SETTING(width_scale), WHEN(makes_ple) },
	{ ".ple_norm",      &lam_op_rms_norm, { "ple_projected" }, "per_layer_proj_norm",  "per_layer_projection_norm",  LAM_SETTING(ple_width), WHEN(makes_ple), .outside = true },
	{ ".ple_words",     &lam_op_embed,    { 0 },               "per_layer_token_embd", "embed_tokens_per_layer",     LAM_SETTING(ple_total), LAM_SETTING(ple_scale), WHEN(makes_ple), .outside = true, .entries = LAM_SETTING(ple_vocabulary) },
	{ "ple_input",      &lam_op_add,      { "ple_norm", "ple_words" }, WHEN(makes_ple) },
	{ "ple_input",      &lam_op_scale,    { "ple_input" },     .factor = LAM_SETTING(ple_share), WHEN(makes_ple) },
	{ 0 },
};

static const lam_row attention[] = {
	{ "attn_norm",      &lam_op_rms_norm,  { "input" },         "attn_norm",   "input_layernorm" },
	{ "q",              &lam_op_linear,    { "attn_norm" },     "attn_q",      "self_attn.q_proj", LAM_SETTING(query_width) },
	{ "k",              &lam_op_linear,    { "attn_norm" },     "attn_k",      "self_attn.k_proj", LAM_SETTING(key_width), WHEN(has_keys),   .lingers = true },
	{ "v",              &lam_op_linear,    { "attn_norm" },     "attn_v",      "self_attn.v_proj", LAM_SETTING(key_width), WHEN(has_values), .lingers = true },
	{ "q_norm",         &lam_op_rms_norm,  { "q" },             "attn_q_norm", "self_attn.q_norm", LAM_SETTING(head_size) },
	{ "k_norm",         &lam_op_rms_norm,  { "k" },             "attn_k_norm", "self_attn.k_norm", LAM_SETTING(head_size), WHEN(has_keys),   .lingers = true },
	{ "v_norm",         &lam_op_rms_norm,  { "v|k" },           .width = LAM_SETTING(head_size), WHEN(has_value_norm) },
	{ "q_rope",         &lam_op_rope,      { "q_norm" } },
	{ "k_rope",         &lam_op_rope,      { "k_norm" },        WHEN(has_keys) },
	{ "attn_mix",       &lam_op_attention, { "q_rope", "k_rope", "v_norm|v" }, .back = LAM_SETTING(key_distance) },
	{ "attn_out",       &lam_op_linear,    { "attn_mix" },      "attn_output",         "self_attn.o_proj" },
	{ "attn_post_norm", &lam_op_rms_norm,  { "attn_out" },      "post_attention_norm", "post_attention_layernorm" },
	{ "attn_residual",  &lam_op_add,       { "input", "attn_post_norm" } },
	{ 0 },
};

/* Experts work beside the dense step. They and their router each have a norm of their own. */
static const lam_row feed_forward[] = {
	{ "ffn_norm",       &lam_op_rms_norm,   { "attn_residual" },  "ffn_norm", "pre_feedforward_layernorm" },
	{ "ffn_gate",       &lam_op_linear,     { "ffn_norm" },       "ffn_gate", "mlp.gate_proj", LAM_SETTING(ffn_width) },
	{ "ffn_up",         &lam_op_linear,     { "ffn_norm" },       "ffn_up",   "mlp.up_proj",   LAM_SETTING(ffn_width) },
	{ "ffn_act",        &lam_op_activation, { "ffn_gate", "ffn_up" } },
	{ ".router_norm",   &lam_op_rms_norm,   { "attn_residual" },  WHEN(has_experts) },
	{ ".router_input",  &lam_op_weigh,      { "router_norm" },    "ffn_gate_inp.scale",  "router.scale", WHEN(has_experts) },
	{ ".router_input",  &lam_op_scale,      { "router_input" },   .factor = LAM_SETTING(width_scale), WHEN(has_experts) },
	{ "router_logits",  &lam_op_linear,     { "router_input" },   "ffn_gate_inp",        "router.proj", LAM_SETTING(experts), WHEN(has_experts) },
	{ "router_weights", &lam_op_route,      { "router_logits" },  WHEN(has_experts) },
	{ "router_weights", &lam_op_weigh,      { "router_weights" }, "ffn_down_exps.scale", "router.per_expert_scale", WHEN(has_experts) },
	{ "ffn_out",        &lam_op_linear,     { "ffn_act" },        "ffn_down",            "mlp.down_proj" },
	{ ".moe_norm",      &lam_op_rms_norm,   { "attn_residual" },  "pre_ffw_norm_2",      "pre_feedforward_layernorm_2", WHEN(has_experts) },
	{ "moe_out",        &lam_op_experts,    { "moe_norm", "router_weights" }, "ffn", "", WHEN(has_experts) },
	{ ".dense_part",    &lam_op_rms_norm,   { "ffn_out" },        "post_ffw_norm_1",     "post_feedforward_layernorm_1", WHEN(has_experts) },
	{ ".moe_part",      &lam_op_rms_norm,   { "moe_out" },        "post_ffw_norm_2",     "post_feedforward_layernorm_2", WHEN(has_experts) },
	{ ".ffn_sum",       &lam_op_add,        { "dense_part", "moe_part" }, WHEN(has_experts) },
	{ "ffn_post_norm",  &lam_op_rms_norm,   { "ffn_sum|ffn_out" }, "post_ffw_norm",      "post_feedforward_layernorm" },
	{ 0 },
};

static const lam_row gemma3_output[] = {
	{ "output", &lam_op_add, { "attn_residual", "ffn_post_norm" } },
	{ 0 },
};

static const lam_row gemma4_output[] = {
	{ "ffn_residual", &lam_op_add,        { "attn_residual", "ffn_post_norm" } },
	{ ".ple_gate",    &lam_op_linear,     { "ffn_residual" }, "inp_gate",  "per_layer_input_gate", LAM_SETTING(ple_width), WHEN(has_ple) },
	{ ".ple_own",     &lam_op_slice,      { "ple_input" },    .width = LAM_SETTING(ple_width), .number = LAM_OWN_LAYER, WHEN(has_ple) },
	{ ".ple_act",     &lam_op_activation, { "ple_gate", "ple_own" }, WHEN(has_ple) },
	{ ".ple_down",    &lam_op_linear,     { "ple_act" },      "proj",      "per_layer_projection", WHEN(has_ple) },
	{ "ple_out",      &lam_op_rms_norm,   { "ple_down" },     "post_norm", "post_per_layer_input_norm", WHEN(has_ple) },
	{ ".after_ple",   &lam_op_add,        { "ffn_residual", "ple_out" }, WHEN(has_ple) },
	{ "output",       &lam_op_gain,       { "after_ple|ffn_residual" }, "layer_output_scale.weight", "layer_scalar" },
	{ 0 },
};

static const lam_row head[] = {
	{ "final_norm", &lam_op_rms_norm, { "output" },     "output_norm", "norm" },
	{ "logits",     &lam_op_linear,   { "final_norm" }, "output",      "lm_head|language_model.lm_head", LAM_SETTING(vocabulary), .tied = lam_llama_embedding },
	{ "logits",     &lam_op_softcap,  { "logits" },     .factor = LAM_SETTING(softcap), WHEN(has_softcap) },
	{ 0 },
};
/* clang-format on */

static const lam_architecture gemma3 = {
	.name = "gemma3",
	.model_types = { "gemma3", "gemma3_text" },
	.layer_name = "layers",
	.read = lam_gemma3_read,
	.embedding = lam_llama_embedding,
	.layer = { attention, feed_forward, gemma3_output },
	.head = head,
};
LAM_ARCHITECTURE(gemma3);

static const lam_architecture gemma4 = {
	.name = "gemma4",
	.model_types = { "gemma4", "gemma4_text", "gemma4_unified", "gemma4_unified_text" },
	.layer_name = "layers",
	.read = lam_gemma4_read,
	.embedding = lam_llama_embedding,
	.layer = { layer_embeddings, attention, feed_forward, gemma4_output },
	.head = head,
};
LAM_ARCHITECTURE(gemma4);
