/* str.h: bytes with a length, usually inside a mapped file, so not ended by a zero. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef struct {
	const char *data;
	size_t size;
} lam_str;

static inline lam_str lam_str_of(const char *text)
{
	return (lam_str){ text, strlen(text) };
}

static inline bool lam_str_is(lam_str s, const char *text)
{
	return s.size == strlen(text) && (s.size == 0 || memcmp(s.data, text, s.size) == 0);
}

static inline bool lam_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool lam_ends_with(const char *text, const char *suffix)
{
	size_t n = strlen(text), k = strlen(suffix);
	return n >= k && strcmp(text + n - k, suffix) == 0;
}

/* Less the byte-order mark with which some editors start a UTF-8 file. */
static inline lam_str lam_str_without_bom(lam_str s)
{
	bool marked = s.size >= 3 && memcmp(s.data, "\xef\xbb\xbf", 3) == 0;
	return marked ? (lam_str){ s.data + 3, s.size - 3 } : s;
}

/* Prints a stranger's text so that it stays text: control characters and bytes that are not
 * UTF-8 come out as \xNN. */
void lam_str_print(FILE *out, lam_str s);

/* Returns what lam_str_print would print. The caller frees it. */
char *lam_str_escape(lam_str s);
