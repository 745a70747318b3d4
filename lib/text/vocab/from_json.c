/* from_json.c: a vocabulary from tokenizer.json, and from the settings files beside it. */
#include "text/vocab/from_json.h"

#include <math.h>

static bool is_unused(const lam_vocab *vocab, size_t id)
{
	return id >= vocab->count || vocab->tokens[id].kind == LAM_TOKEN_UNUSED;
}

static bool add_token(lam_vocab *vocab, size_t id, const json_t *token, lam_err *err)
{
	const char *content = lam_json_text(token, "content");
	bool control = lam_vocab_switch(token, "special");
	bool late = lam_vocab_switch(token, "normalized") && !control;
	if (lam_vocab_switch(token, "single_word"))
		return lam_fail(err, "added token %s: single_word is not supported", content);
	/* A late token goes through the normalizer too, which gives it a space. */
	bool spaced = late && lam_vocab_has(vocab, LAM_RULE_ADD_SPACE) && is_unused(vocab, id);
	char *spelling = lam_format("%s%s", spaced ? LAM_METASPACE : "", content);
	bool ok = lam_vocab_put(vocab, id, lam_str_of(spelling), err);
	free(spelling);
	if (!ok)
		return false;
	vocab->tokens[id].kind = control ? LAM_TOKEN_CONTROL : LAM_TOKEN_ADDED;
	vocab->tokens[id].flags = (late ? LAM_TOKEN_AFTER_NORMALIZING : 0) |
				  (lam_vocab_switch(token, "lstrip") ? LAM_TOKEN_EATS_LEFT : 0) |
				  (lam_vocab_switch(token, "rstrip") ? LAM_TOKEN_EATS_RIGHT : 0);
	return true;
}

/* Settings name a token by its spelling, or by an object that has it as its content. */
static int32_t token_named(const lam_vocab *vocab, const json_t *name)
{
	lam_str spelling =
		lam_json_bytes(json_is_object(name) ? json_object_get(name, "content") : name);
	for (size_t id = 0; spelling.size && id < vocab->count; id++)
		if (lam_str_equal(lam_vocab_stored(vocab, id), spelling))
			return (int32_t)id;
	return LAM_NO_TOKEN;
}

static bool read_tokenizer(lam_vocab *vocab, const json_t *root, lam_err *err)
{
	const json_t *added = json_object_get(root, "added_tokens");
	for (size_t i = 0; i < json_array_size(added); i++) {
		const json_t *id = json_object_get(json_array_get(added, i), "id");
		if (!json_is_integer(id) || json_integer_value(id) < 0)
			return lam_fail(err, "an added token has no id");
		if (!lam_vocab_grow(vocab, (size_t)json_integer_value(id) + 1, err))
			return false;
	}
	if (!lam_vocab_read_rules(vocab, root, err))
		return false;
	if (!vocab->spellings.size || !vocab->merges_json.size)
		return lam_fail(err, "has no BPE model with a vocab and merges");
	for (size_t i = 0; i < json_array_size(added); i++) {
		const json_t *token = json_array_get(added, i);
		if (!add_token(vocab, (size_t)json_integer_value(json_object_get(token, "id")),
			       token, err))
			return false;
	}
	vocab->rules.unknown =
		token_named(vocab, json_object_get(json_object_get(root, "model"), "unk_token"));
	return true;
}

static bool read_special_tokens(lam_vocab *vocab, const json_t *config, lam_err *err)
{
	(void)err;
	lam_token_rules *rules = &vocab->rules;
	if (rules->bos == LAM_NO_TOKEN)
		rules->bos = token_named(vocab, json_object_get(config, "bos_token"));
	if (rules->eos == LAM_NO_TOKEN)
		rules->eos = token_named(vocab, json_object_get(config, "eos_token"));
	return true;
}

static const json_t *default_template(const json_t *templates)
{
	for (size_t i = 0; i < json_array_size(templates); i++)
		if (lam_json_is(json_array_get(templates, i), "name", "default"))
			return json_object_get(json_array_get(templates, i), "template");
	return templates;
}

static bool read_tokenizer_config(lam_vocab *vocab, const json_t *config, lam_err *err)
{
	const char *key;
	json_t *token;
	json_object_foreach (json_object_get(config, "added_tokens_decoder"), key, token) {
		size_t id = strtoul(key, NULL, 10);
		if (id < LAM_MAX_TOKENS && is_unused(vocab, id) &&
		    !add_token(vocab, id, token, err))
			return false;
	}
	/* transformers then puts no space after a marker, whatever tokenizer.json says. */
	if (json_is_false(json_object_get(config, "legacy")) &&
	    lam_vocab_has(vocab, LAM_RULE_ADD_SPACE))
		vocab->rules.flags |= LAM_RULE_SPACE_FIRST_ONLY;
	const char *source =
		json_string_value(default_template(json_object_get(config, "chat_template")));
	if (source && !vocab->chat_template.data)
		vocab->chat_template = lam_str_of(lam_arena_format(&vocab->arena, "%s", source));
	return read_special_tokens(vocab, config, err);
}

static bool read_end_tokens(lam_vocab *vocab, const json_t *config, lam_err *err)
{
	(void)err;
	const json_t *ends = json_object_get(config, "eos_token_id");
	lam_vocab_mark_end(vocab, lam_vocab_id_of(vocab, ends));
	for (size_t i = 0; i < json_array_size(ends); i++)
		lam_vocab_mark_end(vocab, lam_vocab_id_of(vocab, json_array_get(ends, i)));
	return true;
}

/* Many models have more logits than tokens, and any of them may be sampled. */
static bool read_model_config(lam_vocab *vocab, const json_t *config, lam_err *err)
{
	const json_t *text = json_object_get(config, "text_config");
	double size = json_number_value(json_object_get(text ? text : config, "vocab_size"));
	if (vocab->rules.bos == LAM_NO_TOKEN)
		vocab->rules.bos = lam_vocab_id_of(vocab, json_object_get(config, "bos_token_id"));
	if (vocab->rules.eos == LAM_NO_TOKEN)
		vocab->rules.eos = lam_vocab_id_of(vocab, json_object_get(config, "eos_token_id"));
	return lam_vocab_grow(vocab, (size_t)fmin(fmax(size, 0), INT32_MAX), err) &&
	       read_end_tokens(vocab, config, err);
}

static const struct {
	const char *name;
	bool (*read)(lam_vocab *vocab, const json_t *config, lam_err *err);
} settings_files[] = {
	{ "tokenizer_config.json", read_tokenizer_config },
	{ "special_tokens_map.json", read_special_tokens },
	{ "config.json", read_model_config },
	{ "generation_config.json", read_end_tokens },
};

bool lam_vocab_from_json(lam_vocab *vocab, lam_str json, lam_err *err)
{
	lam_source *source = vocab->source;
	json_t *root = lam_vocab_parse_json(vocab, json, err);
	if (!root)
		return lam_fail_within(err, "%s", source->path);
	bool ok = read_tokenizer(vocab, root, err) ||
		  lam_fail_within(err, "%s: " LAM_TOKENIZER_JSON, source->path);
	json_decref(root);
	ok = ok && lam_source_companion(source, "chat_template.jinja", &vocab->chat_template, err);
	for (size_t i = 0; ok && i < LAM_COUNT(settings_files); i++) {
		json_t *config;
		if (!lam_json_companion(source, settings_files[i].name, &config, err))
			return false;
		ok = settings_files[i].read(vocab, config, err) ||
		     lam_fail_within(err, "%s: %s", source->path, settings_files[i].name);
		json_decref(config);
	}
	return ok;
}
