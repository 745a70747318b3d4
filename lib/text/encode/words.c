#include "text/encode/words.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "text/encode/merge.h"
#include "text/encode/pattern.h"
#include "text/vocab/tables.h"

enum { KNOWN_WORDS = 1 << 15, BATCH = 32 };

/* Most words have come before. One fills a cache line, and a newer one takes its place. */
typedef struct {
	uint8_t size, count;
	char text[30];
	int32_t ids[8];
} known_word;

typedef struct {
	lam_str text;
	known_word *place;
} word;

struct lam_splitter {
	const lam_vocab *vocab;
	lam_pattern *patterns[LAM_MAX_SPLITS];
	lam_merger *merger;
	lam_pages known;
	word batch[BATCH]; /* words that wait for their places to be fetched from memory */
	size_t waiting;
};

lam_splitter *lam_splitter_open(const lam_vocab *vocab, lam_err *err)
{
	lam_splitter *s = lam_alloc(1, sizeof *s);
	s->vocab = vocab;
	s->merger = lam_merger_open(vocab);
	lam_pages_reserve(&s->known, KNOWN_WORDS * sizeof(known_word));
	for (size_t i = 0; i < vocab->rules.split_count; i++) {
		s->patterns[i] = lam_pattern_compile(vocab->rules.splits[i].pattern, err);
		if (!s->patterns[i]) {
			lam_splitter_close(s);
			return NULL;
		}
	}
	return s;
}

void lam_splitter_close(lam_splitter *s)
{
	if (!s)
		return;
	for (size_t i = 0; i < LAM_MAX_SPLITS; i++)
		lam_pattern_free(s->patterns[i]);
	lam_merger_close(s->merger);
	lam_pages_free(&s->known);
	free(s);
}

static void add_tokens(lam_splitter *s, lam_str text, known_word *known, lam_tokens *out)
{
	if (lam_str_equal(text, (lam_str){ known->text, known->size })) {
		memcpy(lam_tokens_room(out, LAM_COUNT(known->ids)), known->ids, sizeof known->ids);
		out->count += known->count;
		return;
	}
	size_t first = out->count;
	lam_merge_word(s->merger, text, out);
	size_t count = out->count - first;
	if (count && count <= LAM_COUNT(known->ids) && text.size <= sizeof known->text) {
		*known = (known_word){ (uint8_t)text.size, (uint8_t)count };
		memcpy(known->text, text.data, text.size);
		memcpy(known->ids, out->ids + first, count * sizeof *known->ids);
	}
}

static void finish_batch(lam_splitter *s, lam_tokens *out)
{
	for (size_t i = 0; i < s->waiting; i++)
		add_tokens(s, s->batch[i].text, s->batch[i].place, out);
	s->waiting = 0;
}

static void add_word(lam_splitter *s, lam_str text, lam_tokens *out)
{
	known_word *place =
		(known_word *)s->known.data + XXH3_64bits(text.data, text.size) % KNOWN_WORDS;
	__builtin_prefetch(place);
	s->batch[s->waiting++] = (word){ text, place };
	if (s->waiting == BATCH)
		finish_batch(s, out);
}

/* SentencePiece merges a whole text at once. But no merge can cross between two bytes that meet in
 * no token, so cutting there changes nothing, and leaves words short enough to come again. */
static void add_between_seams(lam_splitter *s, lam_str text, lam_tokens *out)
{
	const uint8_t *bytes = (const uint8_t *)text.data, *neighbours = s->vocab->neighbours;
	size_t start = 0;
	for (size_t at = 1; at < text.size; at++)
		if (!neighbours[256 * bytes[at - 1] + bytes[at]] &&
		    !lam_utf8_continues(text.data[at])) {
			add_word(s, lam_str_part(text, start, at), out);
			start = at;
		}
	add_word(s, lam_str_from(text, start), out);
}

/* Each pass of the pre-tokenizer splits the parts that the one before it left. */
static bool split(lam_splitter *s, size_t pass, lam_str text, lam_tokens *out, lam_err *err)
{
	const lam_token_rules *rules = &s->vocab->rules;
	if (pass == rules->split_count) {
		if (lam_vocab_has(s->vocab, LAM_RULE_BYTE_LEVEL | LAM_RULE_WHOLE_WORDS))
			add_word(s, text, out);
		else
			add_between_seams(s, text, out);
		return true;
	}
	lam_span match;
	for (size_t at = 0; at < text.size; at = match.end) {
		if (!lam_pattern_find(s->patterns[pass], text, at, &match, err))
			return false;
		if (at < match.start && !rules->splits[pass].drops_gaps &&
		    !split(s, pass + 1, lam_str_part(text, at, match.start), out, err))
			return false;
		if (match.start < match.end &&
		    !split(s, pass + 1, lam_str_part(text, match.start, match.end), out, err))
			return false;
	}
	return true;
}

static void fuse_unknown(int32_t unknown, size_t first, lam_tokens *out)
{
	size_t kept = first;
	for (size_t i = first; i < out->count; i++)
		if (kept == first || out->ids[i] != unknown || out->ids[kept - 1] != unknown)
			out->ids[kept++] = out->ids[i];
	out->count = kept;
}

bool lam_split_words(lam_splitter *s, lam_str text, lam_tokens *out, lam_err *err)
{
	size_t first = out->count;
	bool ok = true;
	while (ok && text.size) {
		size_t valid = lam_utf8_valid(text);
		if (!valid)
			add_word(s, lam_str_part(text, 0, 1), out);
		else
			ok = split(s, 0, lam_str_part(text, 0, valid), out, err);
		text = lam_str_from(text, LAM_MAX(valid, 1));
	}
	finish_batch(s, out);
	if (lam_vocab_has(s->vocab, LAM_RULE_FUSE_UNKNOWN))
		fuse_unknown(s->vocab->rules.unknown, first, out);
	return ok;
}
