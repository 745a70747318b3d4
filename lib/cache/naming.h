/* naming.h: a name for each span's weights, settings and arithmetic.
 *
 * Equal names must mean equal content, and equal content should have one name. But to hash the
 * weights takes as long as a few tokens do, and far longer if they do not fit in memory. So a span
 * is first named after its files' stamp, which costs nothing. When it can be afforded the content
 * is hashed, once, and two small entries record that the stamp and the content both go by this
 * name; or by an earlier one, if that content has been seen before. */
#pragma once

#include "cache/shelf.h"
#include "cache/span.h"

/* Sets each span's name, and `weights`. Without `hash` it reads no weights, and fails if their
 * files have no stamp that can be trusted. */
bool lam_spans_name(lam_spans *all, lam_shelf *shelf, bool hash);

/* The bytes that hashing would read. */
uint64_t lam_spans_weight_size(const lam_spans *all);
