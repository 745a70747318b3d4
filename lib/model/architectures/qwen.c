/* qwen.c: Qwen2 is Llama with biases on q, k and v. Qwen3 instead normalizes each head. */
#include "model/architectures/llama.h"

/* clang-format off */
const lam_row lam_qwen3_head_norms[] = {
	{ "q_norm", &lam_op_rms_norm, { "q" }, "attn_q_norm", "self_attn.q_norm", LAM_SETTING(head_size) },
	{ "k_norm", &lam_op_rms_norm, { "k" }, "attn_k_norm", "self_attn.k_norm", LAM_SETTING(head_size) },
	{ 0 },
};
/* clang-format on */

/* Published configs name a window, and switch it off. */
static void read_qwen2(lam_config *c, lam_settings *s)
{
	s->context = 32768;
	lam_llama_read(c, s);
	if (!lam_config_flag(c, NULL, "use_sliding_window", false))
		return;
	bool late = (double)c->layer >= lam_config_number(c, NULL, "max_window_layers", 28);
	lam_str type = lam_config_text(c, NULL, "layer_types", late ? "sliding_attention" : "");
	if (lam_str_is(type, "sliding_attention"))
		lam_read_window(c, s);
}

static void read_qwen3(lam_config *c, lam_settings *s)
{
	s->head_size = c->root ? 128 : 0;
	read_qwen2(c, s);
}

static const lam_architecture qwen2 = {
	.name = "qwen2",
	.model_types = { "qwen2" },
	.layer_name = "layers",
	.read = read_qwen2,
	.embedding = lam_llama_embedding,
	.layer = { lam_llama_projections, lam_llama_attention, lam_llama_ffn, lam_llama_output },
	.head = lam_llama_head,
};
LAM_ARCHITECTURE(qwen2);

static const lam_architecture qwen3 = {
	.name = "qwen3",
	.model_types = { "qwen3" },
	.layer_name = "layers",
	.read = read_qwen3,
	.embedding = lam_llama_embedding,
	.layer = { lam_llama_projections, lam_qwen3_head_norms, lam_llama_attention, lam_llama_ffn,
		   lam_llama_output },
	.head = lam_llama_head,
};
LAM_ARCHITECTURE(qwen3);
