/* from_json.c: a vocabulary from tokenizer.json, and from the settings files beside it. */
#include "text/vocab/from_json.h"

#include "formats/mistakes.h"
#include "text/vocab/scan.h"

#define FILE_NAME "tokenizer.json"

enum { SHORTEST_MERGE = sizeof "\"a b\"" };

static bool put_token(lam_vocab *vocab, size_t id, lam_str spelling, lam_err *err)
{
	lam_buffer *all = &vocab->copied_spellings;
	if (spelling.size > LAM_MAX_SPELLING)
		return lam_fail(err, "token %zu is longer than %d bytes", id, LAM_MAX_SPELLING);
	if (id >= vocab->count && !lam_vocab_grow(vocab, id + 1, err))
		return false;
	vocab->tokens[id] =
		(lam_token){ (uint32_t)all->size, (uint16_t)spelling.size, LAM_TOKEN_NORMAL };
	lam_buffer_add(all, spelling);
	vocab->spellings = lam_buffer_bytes(all);
	return true;
}

static bool read_merges(lam_vocab *vocab, lam_err *err)
{
	lam_scan scan = { vocab->merges_json.data,
			  vocab->merges_json.data + vocab->merges_json.size };
	lam_buffer spares[2] = { 0 };
	bool ok = true;
	for (size_t i = 0; ok && lam_scan_item(&scan, "[]", i); i++) {
		bool pair = lam_scan_take(&scan, '['); /* older files have "left right" */
		lam_str first = lam_scan_string(&scan, &spares[0]);
		if (!pair) {
			ok = lam_vocab_add_merge_line(vocab, first, err);
			continue;
		}
		scan.failed |= !lam_scan_take(&scan, ',');
		ok = lam_vocab_add_merge(vocab, first, lam_scan_string(&scan, &spares[1]), err);
		scan.failed |= !lam_scan_take(&scan, ']');
	}
	free(spares[0].data);
	free(spares[1].data);
	if (scan.failed)
		ok = lam_fail(err, "the merges are not a list of pairs");
	return ok || lam_fail_within(err, FILE_NAME);
}

/* Splits the file into its two long lists and the rest. */
typedef struct {
	lam_vocab *vocab;
	lam_scan scan;
	lam_buffer spare, rest;
	const char *copied; /* `rest` has the file up to here */
} splitter;

/* What was scanned from `start` on becomes a 0 in the rest. */
static void leave_out(splitter *s, const char *start)
{
	lam_buffer_add(&s->rest, (lam_str){ s->copied, (size_t)(start - s->copied) });
	lam_buffer_add(&s->rest, lam_str_of("0"));
	s->copied = s->scan.at;
}

static bool scan_tokens(splitter *s, lam_err *err)
{
	for (size_t i = 0; lam_scan_item(&s->scan, "{}", i); i++) {
		lam_str spelling = lam_scan_key(&s->scan, &s->spare);
		size_t id = lam_scan_natural(&s->scan);
		if (!s->scan.failed && !put_token(s->vocab, id, spelling, err))
			return false;
	}
	return true;
}

static bool scan_model(splitter *s, lam_err *err)
{
	for (size_t i = 0; lam_scan_item(&s->scan, "{}", i); i++) {
		lam_str key = lam_scan_key(&s->scan, &s->spare);
		lam_scan value = s->scan;
		const char *start = value.at;
		bool merges = lam_str_is(key, "merges"), tokens = lam_str_is(key, "vocab");
		if (merges)
			s->vocab->merges_json = lam_scan_value(&s->scan);
		else if (!tokens || !lam_scan_take(&value, '{')) /* Unigram's tokens are a list */
			lam_scan_value(&s->scan);
		else if (!scan_tokens(s, err))
			return false;
		if (merges || tokens)
			leave_out(s, start);
	}
	return true;
}

static bool scan_file(splitter *s, lam_err *err)
{
	for (size_t i = 0; lam_scan_item(&s->scan, "{}", i); i++)
		if (!lam_str_is(lam_scan_key(&s->scan, &s->spare), "model"))
			lam_scan_value(&s->scan);
		else if (!scan_model(s, err))
			return lam_fail_within(err, FILE_NAME);
	return true;
}

/* Reads the tokens, finds the merges, and returns everything else. */
static json_t *parse(lam_vocab *vocab, lam_str json, lam_err *err)
{
	if (json.size > LAM_MAX_JSON)
		return lam_json_parse(json, FILE_NAME, err); /* which refuses it */
	const char *start = json.data + (lam_str_begins(json, "\xef\xbb\xbf") ? 3 : 0);
	splitter s = { vocab, { start, json.data + json.size }, .copied = start };
	json_t *root = NULL;
	if (scan_file(&s, err)) {
		lam_buffer_add(&s.rest, lam_str_from(json, (size_t)(s.copied - json.data)));
		if (!s.scan.failed)
			root = lam_json_parse(lam_buffer_bytes(&s.rest), FILE_NAME, err);
		else if (lam_mistaken_file(json))
			lam_err_set(err, FILE_NAME ": %s", lam_mistaken_file(json));
		else
			lam_err_set(err, FILE_NAME ": byte %td: bad JSON, or cut short",
				    s.scan.at - json.data);
	}
	free(s.spare.data);
	free(s.rest.data);
	return root;
}

static lam_str string_of(const json_t *string)
{
	return (lam_str){ json_string_value(string), json_string_length(string) };
}

static bool is_unused(const lam_vocab *vocab, size_t id)
{
	return id >= vocab->count || vocab->tokens[id].kind == LAM_TOKEN_UNUSED;
}

static bool add_token(lam_vocab *vocab, size_t id, const json_t *token, lam_err *err)
{
	const char *content = lam_vocab_setting(token, "content");
	bool control = lam_vocab_switch(token, "special");
	bool late = lam_vocab_switch(token, "normalized") && !control;
	if (lam_vocab_switch(token, "single_word"))
		return lam_fail(err, "added token %s: single_word is not supported", content);
	/* Such a token goes through the normalizer too, which gives it a space. */
	bool spaced = late && lam_vocab_has(vocab, LAM_RULE_ADD_SPACE) && is_unused(vocab, id);
	char *spelling = lam_format("%s%s", spaced ? LAM_METASPACE : "", content);
	bool ok = put_token(vocab, id, lam_str_of(spelling), err);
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
		string_of(json_is_object(name) ? json_object_get(name, "content") : name);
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
	vocab->read_merges = read_merges;
	vocab->merge_room = vocab->merges_json.size / SHORTEST_MERGE + 1;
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
		if (strcmp(lam_vocab_setting(json_array_get(templates, i), "name"), "default") == 0)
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
	json_int_t size = json_integer_value(json_object_get(text ? text : config, "vocab_size"));
	if (vocab->rules.bos == LAM_NO_TOKEN)
		vocab->rules.bos = lam_vocab_id_of(vocab, json_object_get(config, "bos_token_id"));
	if (vocab->rules.eos == LAM_NO_TOKEN)
		vocab->rules.eos = lam_vocab_id_of(vocab, json_object_get(config, "eos_token_id"));
	return lam_vocab_grow(vocab, (size_t)LAM_MAX(size, 0), err) &&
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
	json_t *root = parse(vocab, json, err);
	if (!root)
		return lam_fail_within(err, "%s", source->path);
	bool ok = read_tokenizer(vocab, root, err) ||
		  lam_fail_within(err, "%s: " FILE_NAME, source->path);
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
