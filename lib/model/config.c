#include "model/config.h"

#include <stdarg.h>

#include "formats/gguf.h"

/* Settings that some models have, with the value at which they do nothing. */
static const struct {
	const char *gguf, *json;
	double neutral;
} special[] = {
	{ "expert_count", "num_local_experts|num_experts", 0 },
	{ "attention.causal", "is_causal", 1 },
	{ NULL, "use_bidirectional_attention", 0 },
	{ "attention.max_alibi_bias", NULL, 0 },
	{ "attention.clamp_kqv", "clip_qkv", 0 },
	{ "attention.scale", "attention_multiplier", 0 },
	{ "attn_logit_softcapping", "attn_logit_softcapping", 0 },
	{ "final_logit_softcapping", "final_logit_softcapping", 0 },
	{ "embedding_scale", "embedding_multiplier", 1 },
	{ "residual_scale", "residual_multiplier", 1 },
	{ "logit_scale", "logits_scaling", 1 },
	{ "use_parallel_residual", NULL, 0 },
	{ "attention.sliding_window", NULL, 0 },
	{ "rope.scaling.alpha", NULL, 0 },
	{ "rope.scaling.yarn_log_multiplier", NULL, 0 },
	{ "rope.scaling.yarn_ext_factor", NULL, 1 },
};

/* A null leaves any setting at its default but these. */
static const char *const never_null[] = { "rms_norm_eps", "layer_norm_epsilon", "rope_theta",
					  "query_pre_attn_scalar" };

typedef struct {
	char key[128]; /* the one that was found, or else the first */
	bool found;
	double number; /* NaN for anything else */
	lam_str text;
} value;

static void look_in_gguf(const lam_config *c, value *v)
{
	const lam_gguf_value *item = lam_gguf_find(c->source->gguf, v->key);
	v->found = item;
	v->number = lam_gguf_number(item, item && item->is_array ? c->layer : 0);
	v->text = lam_gguf_string(c->source->gguf, v->key);
}

static void look_in_json(const lam_config *c, value *v)
{
	json_t *item = json_object_get(c->scope, v->key);
	if ((!item || json_is_null(item)) && json_object_get(c->json, v->key))
		item = json_object_get(c->json, v->key);
	v->found = item && !json_is_null(item);
	for (size_t i = 0; item && i < LAM_COUNT(never_null); i++)
		v->found |= strcmp(v->key, never_null[i]) == 0;
	if (json_is_array(item))
		item = json_array_get(item, c->layer);
	v->number = json_is_number(item)    ? json_number_value(item)
		    : json_is_boolean(item) ? (double)json_is_true(item)
					    : NAN;
	v->text = lam_json_bytes(item);
}

static value look_up(lam_config *c, const char *gguf, const char *json)
{
	value first = { .number = NAN };
	for (const char *keys = c->root ? json : gguf; keys && *keys; keys += *keys == '|') {
		value v = { 0 };
		int length = (int)strcspn(keys, "|");
		snprintf(v.key, sizeof v.key, "%.60s%s%.*s", c->root ? "" : c->architecture,
			 c->root ? "" : ".", length, keys);
		(c->root ? look_in_json : look_in_gguf)(c, &v);
		if (v.found)
			return v;
		if (!first.key[0])
			first = v;
		keys += length;
	}
	return first;
}

/* look_up, which also notes the special settings that share a key with these. */
static value ask(lam_config *c, const char *gguf, const char *json)
{
	const char *keys = c->root ? json : gguf;
	for (size_t i = 0; keys && i < LAM_COUNT(special); i++) {
		const char *own = c->root ? special[i].json : special[i].gguf;
		if (own && (strstr(own, keys) || strstr(keys, own)))
			c->known |= UINT64_C(1) << i;
	}
	return look_up(c, gguf, json);
}

void lam_config_fail(lam_config *c, const char *format, ...)
{
	if (c->failed)
		return;
	char what[512];
	va_list args;
	va_start(args, format);
	vsnprintf(what, sizeof what, format, args);
	va_end(args);
	lam_err_set(c->err, "%s: %s%s", c->source->path, c->root ? "config.json: " : "", what);
	c->failed = true;
}

static double number_within(lam_config *c, const char *gguf, const char *json, double fallback,
			    double least, double most, bool whole)
{
	value v = ask(c, gguf, json);
	if (!v.found && !isnan(fallback))
		return fallback;
	if (!v.found)
		lam_config_fail(c, "%s is missing", v.key);
	else if (isnan(v.number))
		lam_config_fail(c, "%s is not a number", v.key);
	else if (v.number < least || v.number > most || (whole && v.number != floor(v.number)))
		lam_config_fail(c, "%s is %.10g, and must be %sfrom %.10g to %.10g", v.key,
				v.number, whole ? "a whole number " : "", least, most);
	return c->failed ? 1 : v.number;
}

double lam_config_number(lam_config *c, const char *gguf, const char *json, double fallback)
{
	return number_within(c, gguf, json, fallback, -1e30, 1e30, false);
}

float lam_config_positive(lam_config *c, const char *gguf, const char *json, double fallback)
{
	return (float)number_within(c, gguf, json, fallback, 1e-30, 1e30, false);
}

bool lam_config_flag(lam_config *c, const char *gguf, const char *json, bool fallback)
{
	return lam_config_number(c, gguf, json, fallback) != 0;
}

size_t lam_config_size(lam_config *c, const char *gguf, const char *json, double fallback,
		       size_t most)
{
	return (size_t)number_within(c, gguf, json, fallback, fallback != 0, (double)most, true);
}

lam_str lam_config_text(lam_config *c, const char *gguf, const char *json, const char *fallback)
{
	value v = ask(c, gguf, json);
	if (v.found && !v.text.data)
		lam_config_fail(c, "%s is not text", v.key);
	return v.text.data ? v.text : lam_str_of(fallback);
}

json_t *lam_config_items(lam_config *c, const json_t *within, const char *key)
{
	json_t *items = json_object_get(within, key);
	if (json_array_size(items) + json_object_size(items) <= LAM_MAX_LAYERS)
		return items;
	lam_config_fail(c, "%s has more than %d items", key, LAM_MAX_LAYERS);
	return NULL;
}

void lam_config_refuse_unread(lam_config *c)
{
	for (size_t i = 0; i < LAM_COUNT(special); i++) {
		value v = look_up(c, special[i].gguf, special[i].json);
		if (v.found && !(c->known >> i & 1) && v.number != special[i].neutral)
			lam_config_fail(c, "%s is not implemented for %s", v.key, c->architecture);
	}
	if (look_up(c, NULL, "quantization_config").found ||
	    json_is_object(json_object_get(c->root, "quantization_config")))
		lam_config_fail(c, "quantization_config is not implemented; use a GGUF, or the "
				   "model's float weights");
}

bool lam_config_open(lam_config *c, lam_source *source, lam_arena *arena, lam_err *err)
{
	*c = (lam_config){ source, .err = err };
	lam_str name;
	if (source->gguf) {
		name = lam_gguf_string(source->gguf, "general.architecture");
	} else {
		if (!lam_json_companion(source, "config.json", &c->root, err))
			return false;
		if (!c->root)
			return lam_fail(err,
					"%s: not a model: it is no GGUF, and has no config.json",
					source->path);
		c->json = json_object_get(c->root, "text_config");
		c->json = json_is_object(c->json) ? c->json : c->root;
		json_t *type = json_object_get(c->root, "model_type");
		name = lam_json_bytes(type);
	}
	if (name.data)
		c->architecture =
			lam_arena_format(arena, "%.*s", (int)LAM_MIN(name.size, 60u), name.data);
	else
		lam_config_fail(c, "%s is missing",
				c->root ? "model_type" : "general.architecture");
	return !c->failed;
}

void lam_config_close(lam_config *c)
{
	json_decref(c->root);
}
