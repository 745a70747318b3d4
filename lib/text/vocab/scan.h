/* scan.h: a walk through JSON that builds nothing.
 *
 * jansson takes a second, and half a gigabyte, to make a tree of a large tokenizer.json. This
 * reads only its two long lists, and finds where they end, so that jansson can have the rest.
 * After a fault every call comes to nothing, so that callers check once, at the end. */
#pragma once

#include "base/buffer.h"

typedef struct {
	const char *at, *end;
	bool failed;
} lam_scan;

/* Skips white space, and takes the character if it comes next. */
bool lam_scan_take(lam_scan *scan, char c);

/* Steps to item `index` of a list that `brackets` ("[]" or "{}") enclose, or past its end. */
bool lam_scan_item(lam_scan *scan, const char *brackets, size_t index);

/* The result lies in the JSON itself, unless it has escapes, and then in `spare`. */
lam_str lam_scan_string(lam_scan *scan, lam_buffer *spare);
lam_str lam_scan_key(lam_scan *scan, lam_buffer *spare);

size_t lam_scan_natural(lam_scan *scan); /* of up to nine digits */

/* Skips any value, checking only where it ends, and returns its text. */
lam_str lam_scan_value(lam_scan *scan);
