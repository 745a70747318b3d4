/* strings.h: cutting and searching text that need not be valid UTF-8. */
#pragma once

#include <stdint.h>

#include "base/str.h"

static inline lam_str lam_str_part(lam_str s, size_t start, size_t end)
{
	return (lam_str){ s.data + start, end - start };
}

static inline lam_str lam_str_from(lam_str s, size_t start)
{
	return lam_str_part(s, start, s.size);
}

static inline bool lam_str_equal(lam_str a, lam_str b)
{
	return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool lam_str_begins(lam_str s, const char *prefix)
{
	return s.size >= strlen(prefix) && lam_str_is(lam_str_part(s, 0, strlen(prefix)), prefix);
}

static inline bool lam_utf8_continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Cuts *s at the first `mark`: returns what came before it, and leaves what came after. Without
 * one it returns all, and sets s->data to NULL. */
lam_str lam_str_cut(lam_str *s, const char *mark);

/* Drop white space, as Python's strip knows it. */
lam_str lam_str_trim_start(lam_str s);
lam_str lam_str_trim_end(lam_str s);

/* The size of the character that `s` begins with, or 0 if it begins with none. */
size_t lam_utf8_next(lam_str s, int32_t *code);

/* How many bytes at the start of `s` are whole characters. */
size_t lam_utf8_valid(lam_str s);
