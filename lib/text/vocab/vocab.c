#include <ctype.h>

#include "text/vocab/tables.h"

/* Files often name only one of the tokens that end a text, so llama.cpp knows the rest by their
 * spelling. The first are control tokens whatever the file says; the others only if it says so. */
static const char *const end_markers[] = {
	"<|endoftext|>", "<|end_of_text|>",	  "<|eot_id|>", "<|eom_id|>", "<|im_end|>",
	"<|end|>",	 "<end_of_turn>",	  "<eos>",	"<turn|>",    "<|tool_response>",
	"<EOT>",	 "<｜end▁of▁sentence｜>", NULL,
};
static const char *const possible_end_markers[] = {
	"</s>", "<|fim_pad|>", "<fim_pad>", "<|repo_name|>", "<reponame>", "<|file_sep|>", NULL,
};

static bool is_among(lam_str spelling, const char *const *markers)
{
	while (*markers && !lam_str_is(spelling, *markers))
		markers++;
	return *markers;
}

static bool spells_byte(lam_str s)
{
	return s.size == 6 && lam_str_begins(s, "<0x") && isxdigit((unsigned char)s.data[3]) &&
	       isxdigit((unsigned char)s.data[4]) && s.data[5] == '>';
}

/* Fills in what files leave to be known from a token's spelling. */
static void classify(lam_vocab *vocab)
{
	bool has_byte_tokens = !lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL);
	for (size_t id = 0; id < vocab->count; id++) {
		lam_token *token = &vocab->tokens[id];
		lam_str spelling = lam_vocab_stored(vocab, id);
		if (has_byte_tokens && spelling.size && spelling.data[0] == '<' &&
		    spells_byte(spelling)) {
			token->kind = LAM_TOKEN_BYTE;
		} else if (token->kind >= LAM_TOKEN_ADDED && is_among(spelling, end_markers)) {
			token->kind = LAM_TOKEN_CONTROL;
			token->flags |= LAM_TOKEN_ENDS;
		} else if (token->kind == LAM_TOKEN_CONTROL &&
			   is_among(spelling, possible_end_markers)) {
			token->flags |= LAM_TOKEN_ENDS;
		}
	}
	lam_vocab_mark_end(vocab, vocab->rules.eos);
}

static bool load(lam_vocab *vocab, lam_err *err)
{
	lam_source *source = vocab->source;
	lam_str image, json;
	if (!lam_source_companion(source, LAM_VOCAB_COMPANION, &image, err))
		return false;
	if (image.data)
		return lam_vocab_from_image(vocab, image, err) ||
		       lam_fail_within(err, "%s: " LAM_VOCAB_COMPANION, source->path);
	if (source->gguf) {
		if (!lam_vocab_from_gguf(vocab, err))
			return lam_fail_within(err, "%s", source->path);
	} else {
		if (!lam_source_companion(source, "tokenizer.json", &json, err))
			return false;
		if (!json.data)
			return lam_fail(err, "%s: has no tokenizer.json", source->path);
		if (!lam_vocab_from_json(vocab, json, err))
			return false;
	}
	classify(vocab);
	return true;
}

lam_vocab *lam_vocab_open(lam_source *source, lam_err *err)
{
	lam_vocab *vocab = lam_alloc(1, sizeof *vocab);
	vocab->source = source;
	vocab->rules.bos = vocab->rules.eos = vocab->rules.unknown = LAM_NO_TOKEN;
	if (!load(vocab, err)) {
		lam_vocab_close(vocab);
		return NULL;
	}
	lam_pages_reserve(&vocab->texts, vocab->spellings.size);
	return vocab;
}

void lam_vocab_close(lam_vocab *vocab)
{
	if (!vocab)
		return;
	lam_pages_free(&vocab->token_pages);
	lam_pages_free(&vocab->index_pages);
	lam_pages_free(&vocab->texts);
	free(vocab->copied_spellings.data);
	free(vocab->image.data);
	lam_arena_free(&vocab->arena);
	free(vocab);
}

bool lam_vocab_grow(lam_vocab *vocab, size_t count, lam_err *err)
{
	if (count > LAM_MAX_TOKENS)
		return lam_fail(err, "more than %d tokens", LAM_MAX_TOKENS);
	vocab->count = LAM_MAX(vocab->count, count);
	vocab->tokens = lam_pages_reserve(&vocab->token_pages, vocab->count * sizeof(lam_token));
	return true;
}

bool lam_vocab_add_split(lam_vocab *vocab, const char *pattern, bool drops_gaps, lam_err *err)
{
	if (vocab->rules.split_count == LAM_MAX_SPLITS)
		return lam_fail(err, "the pre-tokenizer has more than %d passes", LAM_MAX_SPLITS);
	lam_split *split = &vocab->rules.splits[vocab->rules.split_count++];
	if (strlen(pattern) >= sizeof split->pattern)
		return lam_fail(err, "a pre-tokenizer's pattern is longer than %zu bytes",
				sizeof split->pattern - 1);
	memcpy(split->pattern, pattern, strlen(pattern));
	split->drops_gaps = drops_gaps;
	return true;
}

void lam_vocab_mark_end(lam_vocab *vocab, int32_t id)
{
	if (lam_vocab_holds(vocab, id))
		vocab->tokens[id].flags |= LAM_TOKEN_ENDS;
}

size_t lam_vocab_size(const lam_vocab *vocab)
{
	return vocab->count;
}

bool lam_vocab_is_control(const lam_vocab *vocab, int32_t id)
{
	return lam_vocab_holds(vocab, id) && vocab->tokens[id].kind == LAM_TOKEN_CONTROL;
}

bool lam_vocab_ends_text(const lam_vocab *vocab, int32_t id)
{
	return lam_vocab_holds(vocab, id) && vocab->tokens[id].flags & LAM_TOKEN_ENDS;
}

int32_t lam_vocab_bos(const lam_vocab *vocab)
{
	return lam_vocab_has(vocab, LAM_RULE_ADD_BOS) ? vocab->rules.bos : LAM_NO_TOKEN;
}

int32_t lam_vocab_eos(const lam_vocab *vocab)
{
	return lam_vocab_has(vocab, LAM_RULE_ADD_EOS) ? vocab->rules.eos : LAM_NO_TOKEN;
}

/* Undoes lam_byte_letter. Whatever is not of that alphabet stands for itself. */
static size_t decode_letters(lam_str s, char *out)
{
	size_t size = 0;
	for (size_t at = 0; at < s.size; at++) {
		int32_t letter = 0;
		if (lam_utf8_next(lam_str_from(s, at), &letter) == 2 && letter <= 0x143) {
			out[size++] = (char)(letter < 0x100    ? letter
					     : letter <= 0x120 ? letter - 0x100
					     : letter < 0x143  ? letter - 0xa2
							       : 173);
			at++;
		} else {
			out[size++] = s.data[at];
		}
	}
	return size;
}

static size_t decode_spaces(lam_str s, char *out)
{
	size_t size = 0;
	for (size_t at = 0; at < s.size;) {
		bool space = lam_str_begins(lam_str_from(s, at), LAM_METASPACE);
		out[size++] = (char)(space ? ' ' : s.data[at]);
		at += space ? strlen(LAM_METASPACE) : 1;
	}
	return size;
}

static size_t decode_byte(lam_str s, char *out)
{
	*out = (char)strtol((char[]){ s.data[3], s.data[4], 0 }, NULL, 16);
	return 1;
}

lam_str lam_vocab_spelling(const lam_vocab *vocab, int32_t id)
{
	if (!lam_vocab_holds(vocab, id) || vocab->tokens[id].kind == LAM_TOKEN_UNUSED)
		return lam_str_of("");
	lam_token token = vocab->tokens[id];
	lam_str stored = lam_vocab_stored(vocab, (size_t)id);
	bool byte_level = lam_vocab_has(vocab, LAM_RULE_BYTE_LEVEL);
	if (token.kind == LAM_TOKEN_CONTROL || (token.kind == LAM_TOKEN_ADDED && byte_level))
		return stored;
	/* A text is never longer than its spelling, so it has a place at the same offset. */
	char *out = (char *)vocab->texts.data + token.start;
	if (token.kind == LAM_TOKEN_BYTE && spells_byte(stored))
		return (lam_str){ out, decode_byte(stored, out) };
	return (lam_str){ out, (byte_level ? decode_letters : decode_spaces)(stored, out) };
}

lam_str lam_vocab_text(const lam_vocab *vocab, int32_t id)
{
	return lam_vocab_is_control(vocab, id) ? lam_str_of("") : lam_vocab_spelling(vocab, id);
}
