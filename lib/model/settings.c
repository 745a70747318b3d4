/* settings.c: the settings that nearly every decoder has. */
#include "model/config.h"

static void read_activation(lam_config *c, lam_settings *s)
{
	static const struct {
		const char *name;
		lam_activation activation;
	} known[] = {
		{ "silu", LAM_SILU },		{ "swish", LAM_SILU },
		{ "gelu_new", LAM_GELU_TANH },	{ "gelu_pytorch_tanh", LAM_GELU_TANH },
		{ "gelu_fast", LAM_GELU_TANH },
	};
	lam_str name =
		lam_config_text(c, NULL, "hidden_activation|hidden_act|activation_function", "");
	for (size_t i = 0; i < LAM_COUNT(known); i++)
		if (lam_str_is(name, known[i].name)) {
			s->activation = known[i].activation;
			return;
		}
	if (name.size)
		lam_config_fail(
			c,
			"the activation %.*s (hidden_act, activation_function) is not implemented",
			(int)name.size, name.data);
}

static double preset(size_t value, double otherwise)
{
	return value ? (double)value : otherwise;
}

static void read_heads(lam_config *c, lam_settings *s)
{
	s->heads = lam_config_size(c, "attention.head_count", "num_attention_heads|n_head",
				   preset(s->heads, LAM_REQUIRED), 1024);
	s->kv_heads = lam_config_size(c, "attention.head_count_kv", "num_key_value_heads",
				      preset(s->kv_heads, (double)s->heads), s->heads);
	size_t share = s->width / s->heads;
	s->head_size =
		lam_config_size(c, "attention.key_length", "head_dim",
				s->head_size ? s->head_size : LAM_MAX(share, 1u), LAM_MAX_HEAD);
	if (s->head_size > LAM_MAX_HEAD)
		lam_config_fail(c, "heads of %zu channels are past the limit of %d", s->head_size,
				LAM_MAX_HEAD);
	if (lam_config_size(c, "attention.value_length", NULL, (double)s->head_size,
			    LAM_MAX_HEAD) != s->head_size)
		lam_config_fail(
			c, "an attention.value_length other than the keys' is not implemented");
	s->attention_scale = (float)(1 / sqrt((double)s->head_size));
}

/* A GGUF need not state it. */
static size_t embedding_rows(const lam_config *c)
{
	const lam_tensor *table = lam_source_find(c->source, "token_embd.weight");
	return table && table->rank == 2
		       ? LAM_MAX(1u, LAM_MIN(table->shape[0], (size_t)LAM_MAX_WIDTH))
		       : 1;
}

/* What `s` holds beforehand is the architecture's default, where it has one. */
void lam_read_decoder(lam_config *c, lam_settings *s)
{
	s->layers = lam_config_size(c, "block_count", "num_hidden_layers|n_layer",
				    preset(s->layers, LAM_REQUIRED), LAM_MAX_LAYERS);
	s->vocabulary =
		c->root ? lam_config_size(c, NULL, "vocab_size",
					  preset(s->vocabulary, LAM_REQUIRED), LAM_MAX_WIDTH)
			: embedding_rows(c);
	s->context = lam_config_size(c, "context_length", "max_position_embeddings|n_positions",
				     (double)s->context, LAM_MAX_CONTEXT);
	s->width = lam_config_size(c, "embedding_length", "hidden_size|n_embd",
				   preset(s->width, LAM_REQUIRED), LAM_MAX_WIDTH);
	s->ffn_width = lam_config_size(c, "feed_forward_length", "intermediate_size|n_inner",
				       preset(s->ffn_width, 4.0 * (double)s->width), LAM_MAX_WIDTH);
	s->epsilon = (float)lam_config_number(
		c, "attention.layer_norm_rms_epsilon|attention.layer_norm_epsilon",
		"rms_norm_eps|layer_norm_epsilon", c->root ? s->epsilon : LAM_REQUIRED);
	if (s->epsilon < 0)
		lam_config_fail(c, "the norms' epsilon is negative");
	s->tied = !c->root || lam_config_flag(c, NULL, "tie_word_embeddings", s->tied);
	s->embedding_scale = s->residual_scale = 1;
	s->has_ffn = true;
	read_activation(c, s);
	read_heads(c, s);
}

/* In config.json a missing window is the default one, and null is none. */
void lam_read_window(lam_config *c, lam_settings *s)
{
	bool missing = c->root && !json_object_get(c->json, "sliding_window");
	s->window = lam_config_size(c, "attention.sliding_window", "sliding_window",
				    missing ? 4096 : 0, LAM_MAX_CONTEXT);
}
