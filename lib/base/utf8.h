/* utf8.h: the characters of text that need not be valid UTF-8. */
#pragma once

#include <stdint.h>

#include "base/str.h"

static inline bool lam_utf8_continues(char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* Drop white space, as Python's strip knows it. */
lam_str lam_str_trim_start(lam_str s);
lam_str lam_str_trim_end(lam_str s);

/* The size of the character that `s` begins with, or 0 if it begins with none. */
size_t lam_utf8_next(lam_str s, int32_t *code);

/* How many bytes at the start of `s` are whole characters. */
size_t lam_utf8_valid(lam_str s);
