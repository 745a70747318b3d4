/* gemma_settings.c: what each of Gemma's layers is like. Published configs leave much to
 * transformers' defaults, and a GGUF leaves some to llama.cpp's. */
#include "formats/gguf.h"
#include "model/architectures/gemma.h"
#include "model/mixture.h"

enum { USUAL_PERIOD = 6, LAYERS_OF_27B = 62 };

static bool is_gemma4(const lam_config *c)
{
	return lam_starts_with(c->architecture, "gemma4");
}

static bool layer_has(const lam_config *c, const char *weight)
{
	char name[64];
	snprintf(name, sizeof name, "blk.%zu.%s.weight", c->layer, weight);
	return lam_source_find(c->source, name);
}

static bool ends_period(lam_config *c, const char *gguf, const char *json)
{
	return (c->layer + 1) % lam_config_size(c, gguf, json, USUAL_PERIOD, LAM_MAX_CONTEXT) == 0;
}

static bool slides_in_gguf(lam_config *c)
{
	const char *pattern = "attention.sliding_window_pattern";
	char key[64];
	snprintf(key, sizeof key, "%s.%s", c->architecture, pattern);
	const lam_gguf_value *value = lam_gguf_find(c->source->gguf, key);
	if (is_gemma4(c) || (value && value->is_array))
		return lam_config_number(c, pattern, NULL, LAM_REQUIRED) != 0;
	return lam_config_size(c, "attention.sliding_window", NULL, 0, LAM_MAX_CONTEXT) &&
	       !ends_period(c, pattern, NULL);
}

static bool slides(lam_config *c, const lam_settings *s)
{
	if (!c->root)
		return slides_in_gguf(c);
	if (is_gemma4(c) && c->layer + 1 == s->layers)
		return false;
	lam_str type = lam_config_text(c, NULL, "layer_types", "");
	if (!type.size)
		return !ends_period(c, NULL, is_gemma4(c) ? NULL : "sliding_window_pattern");
	if (!lam_str_is(type, "sliding_attention") && !lam_str_is(type, "full_attention"))
		lam_config_fail(c, "the layer type %.*s is not implemented", (int)type.size,
				type.data);
	return lam_str_is(type, "sliding_attention");
}

static void read_common(lam_config *c, lam_settings *s, size_t default_window)
{
	if (c->root) {
		s->width = 2304, s->ffn_width = 9216;
		s->heads = 8, s->kv_heads = 4, s->head_size = 256;
	} else {
		*s = (lam_settings){ 0 };
	}
	s->context = s->context ? s->context : 131072;
	s->epsilon = 1e-6f;
	s->activation = LAM_GELU_TANH;
	s->tied = s->has_keys = s->has_values = true;
	lam_read_decoder(c, s);
	s->embedding_scale = (float)sqrt((double)s->width);
	if (slides(c, s))
		s->window = lam_config_size(c, "attention.sliding_window", "sliding_window",
					    c->root ? (double)default_window : LAM_REQUIRED,
					    LAM_MAX_CONTEXT);
	s->softcap = (float)lam_config_number(c, "final_logit_softcapping",
					      "final_logit_softcapping", 0);
	s->has_softcap = s->softcap != 0;
}

/* Before transformers 5, rope_theta and rope_scaling were for the full layers alone. */
static json_t *rope_parameters(lam_config *c, const lam_settings *s)
{
	json_t *own = lam_config_items(c, json_object_get(c->json, "rope_parameters"),
				       s->window ? "sliding_attention" : "full_attention");
	double base = s->window ? lam_config_positive(c, NULL, "rope_local_base_freq", 1e4)
				: lam_config_positive(c, NULL, "rope_theta", 1e6);
	json_t *all = json_pack("{sf}", "rope_theta", base);
	if (own)
		json_object_update(all, own);
	else if (is_gemma4(c) && !s->window)
		json_object_update_new(all, json_pack("{sssf}", "rope_type", "proportional",
						      "partial_rotary_factor", 0.25));
	if (!s->window)
		json_object_update(all, lam_config_items(c, c->json, "rope_scaling"));
	return all;
}

static void read_rope(lam_config *c, lam_settings *s)
{
	if (c->root) {
		json_t *parameters = rope_parameters(c, s);
		lam_read_rope_in(c, s, parameters, LAM_REQUIRED);
		json_decref(parameters);
	} else if (s->window) {
		lam_plain_rope(c, s, lam_config_positive(c, "rope.freq_base_swa", NULL, 1e4),
			       "rope.dimension_count_swa");
	} else {
		lam_read_rope(c, s, 1e4);
		if (is_gemma4(c))
			lam_read_rope_divisors(c, s);
	}
}

void lam_gemma3_read(lam_config *c, lam_settings *s)
{
	*s = (lam_settings){ .layers = 26, .vocabulary = 262208 };
	read_common(c, s, 4096);
	read_rope(c, s);
	s->norm_offset = c->root ? 1 : 0;
	/* A GGUF does not hold this, so llama.cpp knows the one exception by its depth. */
	size_t usual = s->layers == LAYERS_OF_27B ? s->width / s->heads : s->head_size;
	double scalar = lam_config_positive(c, NULL, "query_pre_attn_scalar",
					    c->root ? 256 : (double)usual);
	s->attention_scale = (float)(1 / sqrt(scalar));
}

/* The keys of per_layer_config are layers' numbers, padded with zeros to any length. */
static json_t *own_config(lam_config *c)
{
	const char *key;
	json_t *own, *all = lam_config_items(c, c->json, "per_layer_config");
	json_object_foreach (all, key, own)
		if (strtoull(key, NULL, 10) == c->layer)
			return own;
	return NULL;
}

static void read_heads(lam_config *c, lam_settings *s)
{
	bool keys_as_values = c->root ? lam_config_flag(c, NULL, "attention_k_eq_v", false)
				      : !layer_has(c, "attn_v");
	s->has_values = s->window || !keys_as_values;
	s->attention_scale = 1;
	if (!c->root && s->window) {
		s->head_size = lam_config_size(c, "attention.key_length_swa", NULL, LAM_REQUIRED,
					       LAM_MAX_HEAD);
	} else if (c->root && !s->window && !json_object_get(c->json, "per_layer_config")) {
		s->head_size = lam_config_size(c, NULL, "global_head_dim", 512, LAM_MAX_HEAD);
		if (keys_as_values)
			s->kv_heads = lam_config_size(c, NULL, "num_global_key_value_heads",
						      (double)s->kv_heads, s->heads);
	}
}

/* The last layers read the keys and values of the latest layer of their kind that has any. */
static void read_sharing(lam_config *c, lam_settings *s)
{
	size_t layer = c->layer;
	size_t owners = s->layers - lam_config_size(c, "attention.shared_kv_layers",
						    "num_kv_shared_layers", 0, s->layers);
	s->has_keys = s->has_value_norm = layer < owners;
	if (s->has_keys)
		return;
	s->has_values = false;
	s->ffn_width *= lam_config_flag(c, NULL, "use_double_wide_mlp", false) ? 2 : 1;
	for (c->layer = owners; !s->key_distance && c->layer--;)
		s->key_distance = slides(c, s) == (s->window != 0) ? layer - c->layer : 0;
	c->layer = layer;
	if (!s->key_distance)
		lam_config_fail(c, "layer %zu shares keys, but no layer of its kind has any",
				layer);
}

static void read_layer_embeddings(lam_config *c, lam_settings *s)
{
	const char *key = "hidden_size_per_layer_input";
	s->ple_width = lam_config_size(c, "embedding_length_per_layer_input", key,
				       c->root && !json_object_get(c->json, key) ? 256 : 0,
				       LAM_MAX_WIDTH / s->layers);
	s->ple_total = s->ple_width * s->layers;
	s->ple_scale = (float)sqrt((double)s->ple_width);
	s->ple_share = (float)M_SQRT1_2;
	s->has_ple = s->ple_width;
	s->makes_ple = s->has_ple && c->layer == 0;
	if (!s->has_ple)
		return;
	s->ple_vocabulary =
		lam_config_size(c, NULL, "vocab_size_per_layer_input",
				c->root ? 262144 : (double)s->vocabulary, LAM_MAX_WIDTH);
	if (s->ple_vocabulary < s->vocabulary)
		lam_config_fail(c, "vocab_size_per_layer_input is less than vocab_size");
}

void lam_gemma4_read(lam_config *c, lam_settings *s)
{
	bool unified = lam_starts_with(c->architecture, "gemma4_unified");
	*s = (lam_settings){ .layers = 30, .vocabulary = 262144, .context = unified ? 262144 : 0 };
	c->scope = own_config(c);
	read_common(c, s, unified ? 1024 : 512);
	c->scope = NULL;
	read_heads(c, s);
	read_rope(c, s);
	read_sharing(c, s);
	if (!unified)
		read_layer_embeddings(c, s);
	s->width_scale = (float)(1 / sqrt((double)s->width));

	lam_config_number(c, "expert_count", "num_experts", 0); /* may be set, and switched off */
	s->renormalizes = c->root ? lam_config_flag(c, NULL, "enable_moe_block", false)
				  : layer_has(c, "ffn_gate_inp");
	if (s->renormalizes)
		lam_read_mixture(c, s);
	if (!lam_str_is(lam_config_text(c, NULL, "use_bidirectional_attention", "vision"),
			"vision"))
		lam_config_fail(c, "use_bidirectional_attention is not implemented for text");
}
