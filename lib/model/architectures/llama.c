/* llama.c: Llama, and Mistral, SmolLM2 and TinyLlama, which differ from it only in settings. */
#include "model/architectures/llama.h"

/* clang-format off */
const lam_row lam_llama_embedding[] = {
	{ "output", &lam_op_embed, { 0 }, "token_embd", "embed_tokens", .factor = LAM_SETTING(embedding_scale) },
	{ 0 },
};

const lam_row lam_llama_projections[] = {
	{ "attn_norm", &lam_op_rms_norm, { "input" },     "attn_norm", "input_layernorm" },
	{ "q",         &lam_op_linear,   { "attn_norm" }, "attn_q",    "self_attn.q_proj", LAM_SETTING(query_width) },
	{ "k",         &lam_op_linear,   { "attn_norm" }, "attn_k",    "self_attn.k_proj", LAM_SETTING(key_width) },
	{ "v",         &lam_op_linear,   { "attn_norm" }, "attn_v",    "self_attn.v_proj", LAM_SETTING(key_width) },
	{ "q",         &lam_op_unpair,   { "q" }, .when = LAM_SETTING(interleaved) },
	{ "k",         &lam_op_unpair,   { "k" }, .when = LAM_SETTING(interleaved) },
	{ 0 },
};

const lam_row lam_llama_attention[] = {
	{ "q_rope",        &lam_op_rope,      { "q_norm|q" } },
	{ "k_rope",        &lam_op_rope,      { "k_norm|k" } },
	{ "attn_mix",      &lam_op_attention, { "q_rope", "k_rope", "v" } },
	{ "attn_out",      &lam_op_linear,    { "attn_mix" },      "attn_output", "self_attn.o_proj" },
	{ "attn_residual", &lam_op_add,       { "input", "attn_out" }, .factor = LAM_SETTING(residual_scale) },
	{ "ffn_norm",      &lam_op_rms_norm,  { "attn_residual" }, "ffn_norm",    "post_attention_layernorm" },
	{ 0 },
};

const lam_row lam_llama_ffn[] = {
	{ "ffn_gate", &lam_op_linear,     { "ffn_norm" }, "ffn_gate", "mlp.gate_proj", LAM_SETTING(ffn_width), .when = LAM_SETTING(has_ffn) },
	{ "ffn_up",   &lam_op_linear,     { "ffn_norm" }, "ffn_up",   "mlp.up_proj",   LAM_SETTING(ffn_width), .when = LAM_SETTING(has_ffn) },
	{ "ffn_act",  &lam_op_activation, { "ffn_gate", "ffn_up" }, .when = LAM_SETTING(has_ffn) },
	{ "ffn_out",  &lam_op_linear,     { "ffn_act" },  "ffn_down", "mlp.down_proj", .when = LAM_SETTING(has_ffn) },
	{ 0 },
};

const lam_row lam_llama_output[] = {
	{ "output", &lam_op_add, { "attn_residual", "ffn_out" }, .factor = LAM_SETTING(residual_scale) },
	{ 0 },
};

const lam_row lam_llama_head[] = {
	{ "final_norm", &lam_op_rms_norm, { "output" },     "output_norm", "norm" },
	{ "logits",     &lam_op_linear,   { "final_norm" }, "output",      "lm_head", LAM_SETTING(vocabulary), .tied = lam_llama_embedding },
	{ 0 },
};
/* clang-format on */

void lam_llama_read(lam_config *c, lam_settings *s)
{
	s->epsilon = s->epsilon > 0 ? s->epsilon : 1e-6f;
	s->context = s->context ? s->context : 2048;
	lam_read_decoder(c, s);
	lam_read_rope(c, s, 10000);
	lam_read_rope_divisors(c, s);
}

static void read_llama(lam_config *c, lam_settings *s)
{
	lam_llama_read(c, s);
	s->interleaved = !c->root;
	if (!c->root || strcmp(c->architecture, "mistral") == 0)
		lam_read_window(c, s);
}

static const lam_architecture llama = {
	.name = "llama",
	.model_types = { "llama", "mistral" },
	.layer_name = "layers",
	.read = read_llama,
	.embedding = lam_llama_embedding,
	.layer = { lam_llama_projections, lam_llama_attention, lam_llama_ffn, lam_llama_output },
	.head = lam_llama_head,
};
LAM_ARCHITECTURE(llama);
