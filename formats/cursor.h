/* cursor.h: a place in a stranger's bytes, which never moves past their end.
 *
 * A read that does not fit gives zeros and sets `overrun` for good, so that a parser can take a
 * whole record and check once. Numbers are little-endian, as is every CPU that we build for. */
#pragma once

#include <stdint.h>

#include "base/str.h"

typedef struct {
	const uint8_t *at;
	size_t left;
	bool overrun;
} lam_cursor;

static inline lam_cursor lam_cursor_on(lam_str bytes)
{
	return (lam_cursor){ (const uint8_t *)bytes.data, bytes.size };
}

static inline void lam_cursor_fail(lam_cursor *c)
{
	c->left = 0;
	c->overrun = true;
}

/* Takes `count` items of `size` bytes each, or nothing. */
static inline lam_str lam_cursor_take(lam_cursor *c, uint64_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) || bytes > c->left) {
		lam_cursor_fail(c);
		bytes = 0;
	}
	lam_str taken = { (const char *)c->at, bytes };
	c->at += bytes;
	c->left -= bytes;
	return taken;
}

static inline uint64_t lam_cursor_uint(lam_cursor *c, size_t size)
{
	uint64_t value = 0;
	lam_str bytes = lam_cursor_take(c, 1, size);
	if (bytes.size)
		memcpy(&value, bytes.data, size);
	return value;
}

/* Takes a 64-bit length, and then that many bytes. */
static inline lam_str lam_cursor_string(lam_cursor *c)
{
	return lam_cursor_take(c, lam_cursor_uint(c, 8), 1);
}
