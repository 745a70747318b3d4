/* encoder.c: the steps before a text is split into words. Some markers are looked for in the text
 * as it came, and the others after it has been normalized. */
#include "text/encode/markers.h"
#include "text/encode/normalize.h"
#include "text/encode/words.h"
#include "text/vocab/tables.h"

struct lam_encoder {
	const lam_vocab *vocab;
	lam_markers early, late;
	lam_splitter *splitter;
	lam_buffer composed, normalized, spaced;
};

/* What is done with the text between two markers. `first` is set at the very start of the input. */
typedef bool step(lam_encoder *e, lam_str text, bool first, lam_tokens *out, lam_err *err);

lam_encoder *lam_encoder_open(lam_vocab *vocab, const char *reserved, lam_err *err)
{
	if (!lam_vocab_index(vocab, err))
		return NULL;
	lam_splitter *splitter = lam_splitter_open(vocab, err);
	if (!splitter) {
		lam_err_prefix(err, "%s", vocab->source->path);
		return NULL;
	}
	lam_encoder *e = lam_alloc(1, sizeof *e);
	e->vocab = vocab;
	e->splitter = splitter;
	lam_markers_gather(&e->early, vocab, reserved, false);
	lam_markers_gather(&e->late, vocab, reserved, true);
	return e;
}

void lam_encoder_close(lam_encoder *e)
{
	if (!e)
		return;
	lam_markers_free(&e->early);
	lam_markers_free(&e->late);
	lam_splitter_close(e->splitter);
	free(e->composed.data);
	free(e->normalized.data);
	free(e->spaced.data);
	free(e);
}

/* Markers come in order, so the spans that end before this one does are dropped for good. */
static bool is_trusted(lam_text *text, size_t start, size_t end)
{
	for (; text->trusted_count && text->trusted->end < end; text->trusted_count--)
		text->trusted++;
	return text->trusted_count && text->trusted->start <= start;
}

static bool around_markers(lam_encoder *e, const lam_markers *markers, lam_text text, bool first,
			   step *between, lam_tokens *out, lam_err *err)
{
	size_t done = 0, at = 0;
	for (const lam_marker *marker; (marker = lam_markers_find(markers, text.bytes, &at));) {
		lam_token token = e->vocab->tokens[marker->id];
		lam_str before = lam_str_part(text.bytes, done, at);
		size_t start = at;
		at += marker->text.size;
		if (marker->needs_trust && !is_trusted(&text, start, at))
			continue;
		if (token.flags & LAM_TOKEN_EATS_LEFT)
			before = lam_str_trim_end(before);
		if (token.flags & LAM_TOKEN_EATS_RIGHT)
			at = text.bytes.size -
			     lam_str_trim_start(lam_str_from(text.bytes, at)).size;
		if (before.size && !between(e, before, first && !done, out, err))
			return false;
		lam_tokens_add(out, marker->id);
		done = at;
	}
	lam_str rest = lam_str_from(text.bytes, done);
	return !rest.size || between(e, rest, first && !done, out, err);
}

static bool wants_space(const lam_vocab *vocab, uint32_t rule, bool first)
{
	return lam_vocab_has(vocab, rule) &&
	       (first || !lam_vocab_has(vocab, LAM_RULE_SPACE_FIRST_ONLY));
}

static bool add_normalized(lam_encoder *e, lam_str text, bool first, lam_tokens *out, lam_err *err)
{
	if (wants_space(e->vocab, LAM_RULE_ENSURE_SPACE, first) && !lam_str_begins(text, " ")) {
		e->spaced.size = 0;
		lam_buffer_add(&e->spaced, lam_str_of(" "));
		lam_buffer_add(&e->spaced, text);
		text = lam_buffer_bytes(&e->spaced);
	}
	return lam_split_words(e->splitter, text, out, err) ||
	       lam_fail_within(err, "%s", e->vocab->source->path);
}

/* SentencePiece cannot tell its sign for a space from a space, so from here on both are spaces. */
static lam_str with_plain_spaces(lam_encoder *e, lam_str text, bool adds_space)
{
	e->normalized.size = 0;
	for (bool space = adds_space; text.data; space = true) {
		lam_buffer_add(&e->normalized, lam_str_of(space ? " " : ""));
		lam_buffer_add(&e->normalized, lam_str_cut(&text, LAM_METASPACE));
	}
	return lam_buffer_bytes(&e->normalized);
}

static bool add_raw(lam_encoder *e, lam_str text, bool first, lam_tokens *out, lam_err *err)
{
	if (lam_vocab_has(e->vocab, LAM_RULE_NFC | LAM_RULE_NFKC)) {
		e->composed.size = 0;
		lam_normalize(text, lam_vocab_has(e->vocab, LAM_RULE_NFKC), &e->composed);
		text = lam_buffer_bytes(&e->composed);
	}
	if (!lam_vocab_has(e->vocab, LAM_RULE_BYTE_LEVEL))
		text = with_plain_spaces(e, text, wants_space(e->vocab, LAM_RULE_ADD_SPACE, first));
	if (text.size > LAM_MAX_TEXT)
		return lam_fail(err, "the text is longer than %d MiB once normalized",
				LAM_MAX_TEXT >> 20);
	return around_markers(e, &e->late, (lam_text){ text }, first, add_normalized, out, err);
}

bool lam_encode(lam_encoder *e, const lam_text *text, lam_tokens *out, lam_err *err)
{
	if (text->bytes.size > LAM_MAX_TEXT)
		return lam_fail(err, "the text is longer than %d MiB", LAM_MAX_TEXT >> 20);
	return around_markers(e, &e->early, *text, true, add_raw, out, err);
}
