/* json_rules.c: tokenizer.json describes a tokenizer as lists of steps. Each step that we know
 * becomes a rule or a split, and any other is refused by name. */
#include "text/vocab/from_json.h"

typedef struct {
	lam_vocab *vocab;
	bool replaces_spaces; /* with the metaspace */
} reader;

typedef bool step_reader(reader *r, const char *type, const json_t *step, lam_err *err);

static bool add_rule(reader *r, uint32_t rule)
{
	r->vocab->rules.flags |= rule;
	return true;
}

static bool read_normalizer(reader *r, const char *type, const json_t *step, lam_err *err)
{
	if (strcmp(type, "NFC") == 0)
		return add_rule(r, LAM_RULE_NFC);
	if (strcmp(type, "NFKC") == 0)
		return add_rule(r, LAM_RULE_NFKC);
	if (strcmp(type, "Prepend") == 0 && lam_json_is(step, "prepend", LAM_METASPACE))
		return add_rule(r, LAM_RULE_ADD_SPACE);
	if (strcmp(type, "Replace") == 0 && lam_json_is(step, "content", LAM_METASPACE) &&
	    lam_json_is(json_object_get(step, "pattern"), "String", " "))
		return r->replaces_spaces = true;
	return lam_fail(err, "the normalizer \"%s\" is not supported", type);
}

static bool read_byte_level(reader *r, const json_t *step, lam_err *err)
{
	if (lam_vocab_switch(step, "add_prefix_space")) {
		if (r->vocab->rules.split_count)
			return lam_fail(err, "add_prefix_space after a split is not supported");
		add_rule(r, LAM_RULE_ENSURE_SPACE);
	}
	add_rule(r, LAM_RULE_BYTE_LEVEL);
	return json_is_false(json_object_get(step, "use_regex")) ||
	       lam_vocab_add_split(r->vocab, LAM_GPT2_WORDS, false, err);
}

static bool read_metaspace(reader *r, const json_t *step, lam_err *err)
{
	if (!lam_json_is(step, "replacement", LAM_METASPACE) || r->vocab->rules.split_count)
		return lam_fail(err, "this form of the pre-tokenizer Metaspace is not supported");
	r->replaces_spaces = true;
	if (!lam_json_is(step, "prepend_scheme", "never") &&
	    !json_is_false(json_object_get(step, "add_prefix_space")))
		add_rule(r, LAM_RULE_ENSURE_SPACE);
	if (lam_json_is(step, "prepend_scheme", "first"))
		add_rule(r, LAM_RULE_SPACE_FIRST_ONLY);
	return json_is_false(json_object_get(step, "split")) ||
	       lam_vocab_add_split(r->vocab, "[ ▁][^ ▁]*", false, err);
}

static bool read_split(reader *r, const json_t *step, lam_err *err)
{
	const json_t *pattern = json_object_get(step, "pattern");
	const char *regex = lam_json_text(pattern, "Regex");
	bool inverted = lam_vocab_switch(step, "invert");
	if (r->replaces_spaces && lam_json_is(pattern, "String", " ") && !inverted)
		return true; /* Gemma splits at spaces, once there are none left */
	if (*regex && !r->replaces_spaces && lam_json_is(step, "behavior", "Isolated"))
		return lam_vocab_add_split(r->vocab, regex, false, err);
	if (*regex && !r->replaces_spaces && lam_json_is(step, "behavior", "Removed") && inverted)
		return lam_vocab_add_split(r->vocab, regex, true, err);
	return lam_fail(err, "this form of the pre-tokenizer Split (%s) is not supported",
			lam_json_text(step, "behavior"));
}

static bool read_pre_tokenizer(reader *r, const char *type, const json_t *step, lam_err *err)
{
	if (lam_vocab_has(r->vocab, LAM_RULE_BYTE_LEVEL))
		return lam_fail(err, "the pre-tokenizer \"%s\" after ByteLevel is not supported",
				type);
	if (strcmp(type, "Digits") == 0) {
		bool singly = lam_vocab_switch(step, "individual_digits");
		return lam_vocab_add_split(r->vocab, singly ? "\\p{N}" : "\\p{N}+", false, err);
	}
	if (strcmp(type, "ByteLevel") == 0)
		return read_byte_level(r, step, err);
	if (strcmp(type, "Metaspace") == 0)
		return read_metaspace(r, step, err);
	if (strcmp(type, "Split") == 0)
		return read_split(r, step, err);
	return lam_fail(err, "the pre-tokenizer \"%s\" is not supported", type);
}

/* Takes a template's item for the one token that goes on one side of the text. */
static bool read_side(reader *r, const json_t *step, const json_t *item, uint32_t rule, int32_t *id)
{
	const char *name = lam_json_text(json_object_get(item, "SpecialToken"), "id");
	const json_t *token = json_object_get(json_object_get(step, "special_tokens"), name);
	const json_t *ids = json_object_get(token, "ids");
	*id = lam_vocab_id_of(r->vocab, json_array_get(ids, 0));
	return *id != LAM_NO_TOKEN && json_array_size(ids) == 1 && !lam_vocab_has(r->vocab, rule) &&
	       add_rule(r, rule);
}

static bool read_post_processor(reader *r, const char *type, const json_t *step, lam_err *err)
{
	if (strcmp(type, "ByteLevel") == 0)
		return true; /* it only moves offsets */
	if (strcmp(type, "TemplateProcessing") != 0)
		return lam_fail(err, "the post-processor \"%s\" is not supported", type);
	lam_token_rules *rules = &r->vocab->rules;
	const json_t *items = json_object_get(step, "single");
	bool after = false;
	for (size_t i = 0; i < json_array_size(items); i++) {
		const json_t *item = json_array_get(items, i);
		if (json_object_get(item, "Sequence") && !after)
			after = true;
		else if (!read_side(r, step, item, after ? LAM_RULE_ADD_EOS : LAM_RULE_ADD_BOS,
				    after ? &rules->eos : &rules->bos))
			return lam_fail(err, "the post-processor must add at most one known token "
					     "on each side of the text");
	}
	return true;
}

static bool read_steps(reader *r, const json_t *step, const char *list, step_reader *read,
		       lam_err *err)
{
	if (!step || json_is_null(step))
		return true;
	if (!lam_json_is(step, "type", "Sequence"))
		return read(r, lam_json_text(step, "type"), step, err);
	const json_t *steps = json_object_get(step, list);
	for (size_t i = 0; i < json_array_size(steps); i++)
		if (!read_steps(r, json_array_get(steps, i), list, read, err))
			return false;
	return true;
}

static bool read_model(reader *r, const json_t *model, lam_err *err)
{
	static const char *const affixes[] = { "continuing_subword_prefix", "end_of_word_suffix" };
	if (json_object_get(model, "type") && !lam_json_is(model, "type", "BPE"))
		return lam_fail(err, "the tokenizer \"%s\" is not supported",
				lam_json_text(model, "type"));
	for (size_t i = 0; i < LAM_COUNT(affixes); i++)
		if (!lam_json_is(model, affixes[i], ""))
			return lam_fail(err, "%s is not supported", affixes[i]);
	if (json_number_value(json_object_get(model, "dropout")) > 0)
		return lam_fail(err, "dropout is not supported");
	if (lam_vocab_switch(model, "ignore_merges"))
		add_rule(r, LAM_RULE_WHOLE_WORDS);
	if (lam_vocab_switch(model, "fuse_unk"))
		add_rule(r, LAM_RULE_FUSE_UNKNOWN);
	return true;
}

bool lam_vocab_read_rules(lam_vocab *vocab, const json_t *root, lam_err *err)
{
	reader r = { vocab };
	if (!read_model(&r, json_object_get(root, "model"), err) ||
	    !read_steps(&r, json_object_get(root, "normalizer"), "normalizers", read_normalizer,
			err) ||
	    !read_steps(&r, json_object_get(root, "pre_tokenizer"), "pretokenizers",
			read_pre_tokenizer, err) ||
	    !read_steps(&r, json_object_get(root, "post_processor"), "processors",
			read_post_processor, err))
		return false;
	return r.replaces_spaces != lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL) ||
	       lam_fail(err, "only byte-level and SentencePiece tokenizers are supported");
}
