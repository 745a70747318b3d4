/* gpt2.c: learned positions, LayerNorm, one matrix for q, k and v, and no gate. */
#include "model/architecture.h"

/* clang-format off */
static const lam_row embedding[] = {
	{ ".words", &lam_op_embed,     { 0 },       "token_embd",    "wte" },
	{ "output", &lam_op_positions, { "words" }, "position_embd", "wpe" },
	{ 0 },
};

static const lam_row layer[] = {
	{ "attn_norm",     &lam_op_layer_norm, { "input" },         "attn_norm",   "ln_1" },
	{ ".qkv",          &lam_op_linear,     { "attn_norm" },     "attn_qkv",    "attn.c_attn", .number = 3 },
	{ "q",             &lam_op_slice,      { "qkv" }, .width = LAM_SETTING(width), .number = 0 },
	{ "k",             &lam_op_slice,      { "qkv" }, .width = LAM_SETTING(width), .number = 1 },
	{ "v",             &lam_op_slice,      { "qkv" }, .width = LAM_SETTING(width), .number = 2 },
	{ "attn_mix",      &lam_op_attention,  { "q", "k", "v" } },
	{ "attn_out",      &lam_op_linear,     { "attn_mix" },      "attn_output", "attn.c_proj" },
	{ "attn_residual", &lam_op_add,        { "input", "attn_out" } },
	{ "ffn_norm",      &lam_op_layer_norm, { "attn_residual" }, "ffn_norm",    "ln_2" },
	{ "ffn_up",        &lam_op_linear,     { "ffn_norm" },      "ffn_up",      "mlp.c_fc", LAM_SETTING(ffn_width) },
	{ "ffn_act",       &lam_op_activation, { "ffn_up" } },
	{ "ffn_out",       &lam_op_linear,     { "ffn_act" },       "ffn_down",    "mlp.c_proj" },
	{ "output",        &lam_op_add,        { "attn_residual", "ffn_out" } },
	{ 0 },
};

static const lam_row head[] = {
	{ "final_norm", &lam_op_layer_norm, { "output" },     "output_norm", "ln_f" },
	{ "logits",     &lam_op_linear,     { "final_norm" }, "output",      "lm_head", LAM_SETTING(vocabulary), .tied = embedding },
	{ 0 },
};
/* clang-format on */

static void read_gpt2(lam_config *c, lam_settings *s)
{
	*s = (lam_settings){ .context = 1024,
			     .epsilon = 1e-5f,
			     .activation = LAM_GELU_TANH,
			     .tied = true,
			     .learned_positions = true };
	lam_read_decoder(c, s);
	if (s->kv_heads != s->heads || s->heads * s->head_size != s->width)
		lam_config_fail(c, "%zu channels do not make %zu heads, each with its own keys",
				s->width, s->heads);
	if (!lam_config_flag(c, NULL, "scale_attn_weights", true))
		s->attention_scale = 1;
	if (lam_config_flag(c, NULL, "scale_attn_by_inverse_layer_idx", false))
		s->attention_scale /= (float)(c->layer + 1);
}

static const lam_architecture gpt2 = {
	.name = "gpt2",
	.model_types = { "gpt2" },
	.layer_name = "h",
	.transposed = true,
	.read = read_gpt2,
	.embedding = embedding,
	.layer = { layer },
	.head = head,
};
LAM_ARCHITECTURE(gpt2);
