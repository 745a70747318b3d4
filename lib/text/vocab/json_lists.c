/* json_lists.c: the tokens and the merges of a tokenizer.json, which are too many for jansson. */
#include "formats/mistakes.h"
#include "text/vocab/from_json.h"
#include "text/vocab/scan.h"

enum { SHORTEST_MERGE = sizeof "\"a b\"" };

bool lam_vocab_put(lam_vocab *vocab, size_t id, lam_str spelling, lam_err *err)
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
	return ok || lam_fail_within(err, LAM_TOKENIZER_JSON);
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
		if (!s->scan.failed && !lam_vocab_put(s->vocab, id, spelling, err))
			return false;
	}
	return true;
}

static void find_merges(splitter *s)
{
	s->vocab->merges_json = lam_scan_value(&s->scan);
	s->vocab->merge_room = s->vocab->merges_json.size / SHORTEST_MERGE + 1;
	s->vocab->read_merges = read_merges;
}

static bool scan_model(splitter *s, lam_err *err)
{
	for (size_t i = 0; lam_scan_item(&s->scan, "{}", i); i++) {
		lam_str key = lam_scan_key(&s->scan, &s->spare);
		lam_scan value = s->scan;
		const char *start = value.at;
		bool merges = lam_str_is(key, "merges"), tokens = lam_str_is(key, "vocab");
		if (merges)
			find_merges(s);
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
			return lam_fail_within(err, LAM_TOKENIZER_JSON);
	return true;
}

json_t *lam_vocab_parse_json(lam_vocab *vocab, lam_str json, lam_err *err)
{
	if (json.size > LAM_MAX_JSON)
		return lam_json_parse(json, LAM_TOKENIZER_JSON, err); /* which refuses it */
	const char *start = lam_str_without_bom(json).data;
	splitter s = { vocab, { start, json.data + json.size }, .copied = start };
	json_t *root = NULL;
	if (scan_file(&s, err)) {
		lam_buffer_add(&s.rest, lam_str_from(json, (size_t)(s.copied - json.data)));
		if (!s.scan.failed)
			root = lam_json_parse(lam_buffer_bytes(&s.rest), LAM_TOKENIZER_JSON, err);
		else if (lam_mistaken_file(json))
			lam_err_set(err, LAM_TOKENIZER_JSON ": %s", lam_mistaken_file(json));
		else
			lam_err_set(err, LAM_TOKENIZER_JSON ": byte %td: bad JSON, or cut short",
				    s.scan.at - json.data);
	}
	free(s.spare.data);
	free(s.rest.data);
	return root;
}
