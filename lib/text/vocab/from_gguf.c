/* from_gguf.c: a vocabulary from the tokenizer.* keys of a GGUF. */
#include <math.h>

#include "base/half.h"
#include "formats/gguf.h"
#include "text/vocab/pre_tokenizers.h"

#define KEY(name) "tokenizer.ggml." name

static bool read_pre_tokenizer(lam_vocab *vocab, lam_err *err)
{
	lam_str name = lam_gguf_string(vocab->source->gguf, KEY("pre"));
	const lam_pre_tokenizer *row = lam_pre_tokenizer_named(name);
	if (!row)
		return lam_fail(err, "the pre-tokenizer \"%.*s\" is not supported",
				(int)LAM_MIN(name.size, 80), name.data);
	vocab->rules.flags = LAM_RULE_BYTE_LEVEL | row->rules;
	for (const char *const *pattern = row->patterns; *pattern; pattern++)
		if (!lam_vocab_add_split(vocab, *pattern, false, err))
			return false;
	return true;
}

static const lam_gguf_value *strings_of(const lam_vocab *vocab, const char *key, lam_err *err)
{
	const lam_gguf_value *value = lam_gguf_find(vocab->source->gguf, key);
	if (value && value->type == LAM_GGUF_STRING)
		return value;
	lam_err_set(err, "%s is missing, or is not a list of strings", key);
	return NULL;
}

static bool read_merges(lam_vocab *vocab, lam_err *err)
{
	const lam_gguf_value *merges = strings_of(vocab, KEY("merges"), err);
	if (!merges)
		return false;
	const uint8_t *cursor = merges->items;
	for (size_t i = 0; i < merges->count; i++)
		if (!lam_vocab_add_merge_line(vocab, lam_gguf_next_string(&cursor), err))
			return false;
	return true;
}

/* A higher score merges sooner. The bits of floats of one sign are ordered as the floats are. */
static bool read_scores(lam_vocab *vocab, lam_err *err)
{
	const lam_gguf_value *scores = lam_gguf_find(vocab->source->gguf, KEY("scores"));
	for (size_t id = 0; id < vocab->count; id++) {
		float score = scores ? (float)lam_gguf_number(scores, id) : 0;
		if (isnan(score))
			return lam_fail(err, KEY("scores") " has no score for token %zu", id);
		uint32_t size = lam_bits_of(fabsf(score));
		vocab->links[id].merges = score > 0 ? INT32_MAX - size : INT32_MAX + size;
	}
	return true;
}

static bool read_model(lam_vocab *vocab, lam_err *err)
{
	lam_str model = lam_gguf_string(vocab->source->gguf, KEY("model"));
	const lam_gguf_value *merges = lam_gguf_find(vocab->source->gguf, KEY("merges"));
	vocab->read_merges = read_merges;
	vocab->merge_room = merges ? merges->count : 0;
	if (lam_str_is(model, "gpt2"))
		return read_pre_tokenizer(vocab, err);
	if (lam_str_is(model, "gemma4"))
		return true;
	if (lam_str_is(model, "llama")) {
		vocab->read_merges = read_scores;
		vocab->rules.flags = LAM_RULE_BY_SCORE | LAM_RULE_ADD_SPACE | LAM_RULE_ADD_BOS |
				     LAM_RULE_FUSE_UNKNOWN;
		vocab->rules.unknown = 0;
		vocab->rules.bos = 1;
		vocab->rules.eos = 2;
		return true;
	}
	if (!model.size || lam_str_is(model, "none") || lam_str_is(model, "no_vocab"))
		return lam_fail(err, "has no tokenizer");
	return lam_fail(err, "the tokenizer \"%.*s\" is not supported",
			(int)LAM_MIN(model.size, 80), model.data);
}

static bool read_tokens(lam_vocab *vocab, lam_err *err)
{
	static const uint8_t kinds[] = {
		/* By tokenizer.ggml.token_type. The second is the unknown token. */
		[1] = LAM_TOKEN_NORMAL, [2] = LAM_TOKEN_CONTROL, [3] = LAM_TOKEN_CONTROL,
		[4] = LAM_TOKEN_ADDED,	[5] = LAM_TOKEN_UNUSED,	 [6] = LAM_TOKEN_BYTE,
	};
	const lam_gguf_value *types = lam_gguf_find(vocab->source->gguf, KEY("token_type"));
	const lam_gguf_value *tokens = strings_of(vocab, KEY("tokens"), err);
	if (!tokens || !lam_vocab_grow(vocab, tokens->count, err))
		return false;
	const uint8_t *cursor = tokens->items;
	for (size_t id = 0; id < tokens->count; id++) {
		lam_str spelling = lam_gguf_next_string(&cursor);
		size_t start = (size_t)((const uint8_t *)spelling.data - tokens->items);
		double type = types ? lam_gguf_number(types, id) : 1;
		if (spelling.size > LAM_MAX_SPELLING || start > UINT32_MAX - LAM_MAX_SPELLING)
			return lam_fail(err, "token %zu is longer than %d bytes", id,
					LAM_MAX_SPELLING);
		if (!(type >= 0 && type <= 6))
			return lam_fail(err, KEY("token_type") " has no type for token %zu", id);
		vocab->tokens[id] =
			(lam_token){ (uint32_t)start, (uint16_t)spelling.size, kinds[(int)type] };
	}
	vocab->spellings =
		(lam_str){ (const char *)tokens->items, (size_t)(cursor - tokens->items) };
	return true;
}

/* Real files hold ids that are out of range, to mean that there is no such token. */
static int32_t id_at(const lam_vocab *vocab, const char *key, int32_t otherwise)
{
	double id = lam_gguf_number(lam_gguf_find(vocab->source->gguf, key), 0);
	if (id >= 0 && id < (double)vocab->count)
		return (int32_t)id;
	return lam_vocab_holds(vocab, otherwise) ? otherwise : LAM_NO_TOKEN;
}

static void read_switch(lam_vocab *vocab, const char *key, uint32_t rule)
{
	double on = lam_gguf_number(lam_gguf_find(vocab->source->gguf, key), 0);
	if (!isnan(on))
		vocab->rules.flags =
			on != 0 ? vocab->rules.flags | rule : vocab->rules.flags & ~rule;
}

static void read_space_rules(lam_vocab *vocab)
{
	read_switch(vocab, KEY("add_space_prefix"), LAM_RULE_ADD_SPACE);
	lam_str scheme = lam_gguf_string(vocab->source->gguf, KEY("metaspace.prepend_scheme"));
	if (lam_str_is(scheme, "first") || lam_str_is(scheme, "never"))
		vocab->rules.flags &= ~(uint32_t)LAM_RULE_ADD_SPACE;
	if (lam_str_is(scheme, "first"))
		vocab->rules.flags |= LAM_RULE_ENSURE_SPACE | LAM_RULE_SPACE_FIRST_ONLY;
}

bool lam_vocab_from_gguf(lam_vocab *vocab, lam_err *err)
{
	static const char *const unsupported[] = {
		KEY("remove_extra_whitespaces"),
		KEY("normalizer.lowercase"),
		KEY("normalizer.strip_accents"),
	};
	const lam_gguf *gguf = vocab->source->gguf;
	if (!read_model(vocab, err) || !read_tokens(vocab, err))
		return false;
	for (size_t i = 0; i < LAM_COUNT(unsupported); i++)
		if (lam_gguf_number(lam_gguf_find(gguf, unsupported[i]), 0) > 0)
			return lam_fail(err, "%s is not supported", unsupported[i]);

	lam_token_rules *rules = &vocab->rules;
	rules->bos = id_at(vocab, KEY("bos_token_id"), rules->bos);
	rules->eos = id_at(vocab, KEY("eos_token_id"), rules->eos);
	lam_vocab_mark_end(vocab, id_at(vocab, KEY("eot_token_id"), LAM_NO_TOKEN));
	lam_vocab_mark_end(vocab, id_at(vocab, KEY("eom_token_id"), LAM_NO_TOKEN));
	read_switch(vocab, KEY("add_bos_token"), LAM_RULE_ADD_BOS);
	read_switch(vocab, KEY("add_eos_token"), LAM_RULE_ADD_EOS);
	read_switch(vocab, KEY("normalizer.nfc"), LAM_RULE_NFC);
	if (!lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL)) {
		rules->unknown = id_at(vocab, KEY("unknown_token_id"), rules->unknown);
		read_space_rules(vocab);
	}
	/* Gemma 4 cannot do without its BOS, whatever the first converted files say. */
	if (lam_str_is(lam_gguf_string(gguf, KEY("model")), "gemma4"))
		rules->flags |= LAM_RULE_ADD_BOS;
	vocab->chat_template = lam_gguf_string(gguf, "tokenizer.chat_template");
	return true;
}
