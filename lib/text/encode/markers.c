#include "text/encode/markers.h"

#include "text/vocab/tables.h"

static int by_text(const void *a, const void *b)
{
	const lam_marker *x = a, *y = b;
	int order = memcmp(x->text.data, y->text.data, LAM_MIN(x->text.size, y->text.size));
	if (!order)
		order = (int)x->text.size - (int)y->text.size;
	return order ? order : x->id - y->id;
}

static bool is_reserved(lam_str text, const char *reserved)
{
	return (text.data[0] == '<' || text.data[0] == '[') &&
	       memmem(reserved, strlen(reserved), text.data, text.size);
}

void lam_markers_gather(lam_markers *markers, const lam_vocab *vocab, const char *reserved,
			bool after_normalizing)
{
	*markers = (lam_markers){ 0 };
	size_t count = 0, capacity = 0;
	for (int32_t id = 0; (size_t)id < vocab->count; id++) {
		lam_token token = vocab->tokens[id];
		if (token.kind < LAM_TOKEN_ADDED || !token.size)
			continue;
		lam_str text = lam_vocab_stored(vocab, (size_t)id);
		bool needs_trust = token.kind == LAM_TOKEN_CONTROL || is_reserved(text, reserved);
		if (after_normalizing !=
		    (token.flags & LAM_TOKEN_AFTER_NORMALIZING && !needs_trust))
			continue;
		if (after_normalizing)
			text = lam_vocab_spelling(vocab, id);
		markers->sorted =
			lam_grow(markers->sorted, &capacity, count + 1, sizeof(lam_marker));
		markers->sorted[count++] = (lam_marker){ text, id, needs_trust };
		markers->first[(uint8_t)text.data[0] + 1]++;
	}
	if (count)
		qsort(markers->sorted, count, sizeof(lam_marker), by_text);
	for (size_t byte = 0; byte < 256; byte++)
		markers->first[byte + 1] += markers->first[byte];
}

void lam_markers_free(lam_markers *markers)
{
	free(markers->sorted);
}

/* Among markers that agree before `depth`, the first whose byte there is at least `byte`. */
static size_t lower_bound(const lam_marker *sorted, lam_span range, size_t depth, unsigned byte)
{
	while (range.start < range.end) {
		size_t middle = (range.start + range.end) / 2;
		lam_str text = sorted[middle].text;
		if (text.size <= depth || (uint8_t)text.data[depth] < byte)
			range.start = middle + 1;
		else
			range.end = middle;
	}
	return range.start;
}

/* A sorted list is a trie: each byte narrows the range, and the shortest comes first. */
static const lam_marker *longest(const lam_marker *sorted, lam_span range, lam_str text)
{
	const lam_marker *found = NULL;
	for (size_t depth = 1; range.start < range.end; depth++) {
		if (sorted[range.start].text.size == depth)
			found = &sorted[range.start];
		if (depth == text.size)
			break;
		unsigned byte = (uint8_t)text.data[depth];
		range = (lam_span){ lower_bound(sorted, range, depth, byte),
				    lower_bound(sorted, range, depth, byte + 1) };
	}
	return found;
}

const lam_marker *lam_markers_find(const lam_markers *markers, lam_str text, size_t *at)
{
	for (size_t i = *at; markers->sorted && i < text.size; i++) {
		const size_t *first = &markers->first[(uint8_t)text.data[i]];
		if (first[0] == first[1])
			continue;
		const lam_marker *found = longest(markers->sorted, (lam_span){ first[0], first[1] },
						  lam_str_from(text, i));
		if (found) {
			*at = i;
			return found;
		}
	}
	return NULL;
}
