#include "base/utf8.h"

#include <utf8proc.h>

size_t lam_utf8_next(lam_str s, int32_t *code)
{
	utf8proc_ssize_t size =
		utf8proc_iterate((const uint8_t *)s.data, (utf8proc_ssize_t)s.size, code);
	return size > 0 ? (size_t)size : 0;
}

static bool ascii_word_at(lam_str s, size_t at)
{
	uint64_t word;
	if (s.size - at < sizeof word)
		return false;
	memcpy(&word, s.data + at, sizeof word);
	return !(word & 0x8080808080808080);
}

size_t lam_utf8_valid(lam_str s)
{
	size_t at = 0, step;
	int32_t code;
	do {
		step = ascii_word_at(s, at) ? 8 : lam_utf8_next(lam_str_from(s, at), &code);
		at += step;
	} while (step);
	return at;
}

/* The size of the white space character that `s` begins with, or 0. */
static size_t space_size(lam_str s)
{
	int32_t code;
	size_t size = lam_utf8_next(s, &code);
	if (!size)
		return 0;
	const utf8proc_property_t *is = utf8proc_get_property(code);
	bool space =
		is->category == UTF8PROC_CATEGORY_ZS || is->bidi_class == UTF8PROC_BIDI_CLASS_WS ||
		is->bidi_class == UTF8PROC_BIDI_CLASS_B || is->bidi_class == UTF8PROC_BIDI_CLASS_S;
	return space ? size : 0;
}

lam_str lam_str_trim_start(lam_str s)
{
	for (size_t size; (size = space_size(s));)
		s = lam_str_from(s, size);
	return s;
}

lam_str lam_str_trim_end(lam_str s)
{
	while (s.size) {
		size_t last = s.size - 1;
		while (last && lam_utf8_continues(s.data[last]))
			last--;
		if (space_size(lam_str_from(s, last)) != s.size - last)
			break;
		s.size = last;
	}
	return s;
}
