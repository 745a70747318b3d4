/* normalize.c: utf8proc's own normalizer is slower than all the rest of tokenizing, and takes
 * quadratic time over a run of accents. So it gets only the few characters that might change, and
 * the accents are sorted here. */
#include "text/encode/normalize.h"

#include <utf8proc.h>

#include "base/utf8.h"

enum { LONGEST_DECOMPOSITION = 18 };

typedef struct {
	utf8proc_option_t options;
	int32_t *codes;
	size_t count, capacity;
} normalizer;

/* Whether a character stays as it is, and never joins the one before it. */
static bool is_inert(const normalizer *n, int32_t code)
{
	if (code < 0xa0 || (code >= 0xac00 && code <= 0xd7a3)) /* ASCII, or a Hangul syllable */
		return true;
	if (code > 0xffff || (code >= 0x1160 && code <= 0x11ff)) /* Hangul's vowels and finals */
		return false;
	utf8proc_category_t category = utf8proc_category(code);
	int32_t part;
	return (category < UTF8PROC_CATEGORY_MN || category > UTF8PROC_CATEGORY_ME) &&
	       utf8proc_decompose_char(code, &part, 1, n->options, NULL) == 1 && part == code;
}

static void decompose(normalizer *n, int32_t code)
{
	n->codes = lam_grow(n->codes, &n->capacity, n->count + LONGEST_DECOMPOSITION, sizeof code);
	n->count += (size_t)utf8proc_decompose_char(code, n->codes + n->count,
						    LONGEST_DECOMPOSITION, n->options, NULL);
}

static uint8_t class_of(int32_t code)
{
	return (uint8_t)utf8proc_get_property(code)->combining_class;
}

/* A counting sort, since accents of one class must keep their order. */
static void sort_accents(int32_t *accents, size_t count)
{
	size_t starts[257] = { 0 };
	int32_t *copy = memcpy(lam_alloc(count, sizeof *copy), accents, count * sizeof *copy);
	for (size_t i = 0; i < count; i++)
		starts[class_of(copy[i]) + 1]++;
	for (size_t i = 0; i < 256; i++)
		starts[i + 1] += starts[i];
	for (size_t i = 0; i < count; i++)
		accents[starts[class_of(copy[i])]++] = copy[i];
	free(copy);
}

static void compose(normalizer *n, lam_buffer *out)
{
	for (size_t start = 0, at = 0; at <= n->count; at++)
		if (at == n->count || !class_of(n->codes[at])) {
			if (at - start > 1)
				sort_accents(n->codes + start, at - start);
			start = at + 1;
		}
	utf8proc_ssize_t count =
		utf8proc_normalize_utf32(n->codes, (utf8proc_ssize_t)n->count, n->options);
	for (utf8proc_ssize_t i = 0; i < count; i++) {
		uint8_t *room = (uint8_t *)lam_buffer_room(out, 4);
		out->size += (size_t)utf8proc_encode_char(n->codes[i], room);
	}
	n->count = 0;
}

/* Normalizes the character at `at` and all after it that are not inert. Returns where they end. */
static size_t rewrite(normalizer *n, lam_str text, size_t at, lam_buffer *out)
{
	int32_t code;
	for (size_t size; (size = lam_utf8_next(lam_str_from(text, at), &code)); at += size) {
		if (n->count && is_inert(n, code))
			break;
		decompose(n, code);
	}
	compose(n, out);
	return at;
}

void lam_normalize(lam_str text, bool compatible, lam_buffer *out)
{
	normalizer n = { UTF8PROC_STABLE | UTF8PROC_COMPOSE | (compatible ? UTF8PROC_COMPAT : 0) };
	size_t copied = 0, base = 0; /* `base` is the last character that an accent could join */
	for (size_t at = 0; at < text.size;) {
		int32_t code = (uint8_t)text.data[at];
		size_t size = code < 0x80 ? 1 : lam_utf8_next(lam_str_from(text, at), &code);
		if (!size) {
			base = ++at;
		} else if (size == 1 || is_inert(&n, code)) {
			base = at;
			at += size;
		} else {
			lam_buffer_add(out, lam_str_part(text, copied, base));
			copied = base = at = rewrite(&n, text, base, out);
		}
	}
	lam_buffer_add(out, lam_str_from(text, copied));
	free(n.codes);
}
