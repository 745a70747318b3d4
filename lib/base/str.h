/* str.h: bytes with a length, usually inside a mapped file, so not ended by a zero. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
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

static inline bool lam_str_is(lam_str s, const char *text)
{
	return lam_str_equal(s, lam_str_of(text));
}

static inline bool lam_str_begins(lam_str s, const char *prefix)
{
	return s.size >= strlen(prefix) && lam_str_is(lam_str_part(s, 0, strlen(prefix)), prefix);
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
	return lam_str_from(s, lam_str_begins(s, "\xef\xbb\xbf") ? 3 : 0);
}

/* Cuts *s at the first `mark`: returns what came before it, and leaves what came after. Without
 * one it returns all, and sets s->data to NULL. */
lam_str lam_str_cut(lam_str *s, const char *mark);

/* Writes a number's digits and a zero, and returns where the zero is. It is here for loops in which
 * printf would take longer than all else. */
static inline char *lam_put_decimal(char *out, uint64_t n)
{
	char *end = out + 1;
	for (uint64_t rest = n; rest >= 10; rest /= 10)
		end++;
	*end = 0;
	for (char *at = end; at > out; n /= 10)
		*--at = (char)('0' + n % 10);
	return end;
}

/* Prints a stranger's text so that it stays text: control characters and bytes that are not
 * UTF-8 come out as \xNN. */
void lam_str_print(FILE *out, lam_str s);

/* The same, except that tabs and newlines stay. */
void lam_str_print_lines(FILE *out, lam_str s);

/* Returns what lam_str_print would print. The caller frees it. */
char *lam_str_escape(lam_str s);
