/* digest.h: 128 bits that stand for any bytes. XXH3 keeps pace with memory; it is proof against
 * accident, and the cache takes nothing from anyone but its owner. */
#pragma once

#include <stdint.h>
#include <xxhash.h>

#include "base/str.h"

typedef XXH128_hash_t lam_digest;

static inline lam_digest lam_digest_of(const void *data, size_t size)
{
	return XXH3_128bits(data, size);
}

/* Makes `digest` stand for what it did, and then these bytes. */
static inline void lam_digest_add(lam_digest *digest, const void *data, size_t size)
{
	lam_digest both[] = { *digest, lam_digest_of(data, size) };
	*digest = lam_digest_of(both, sizeof both);
}

static inline void lam_digest_add_text(lam_digest *digest, const char *text)
{
	lam_digest_add(digest, text, strlen(text));
}

#define LAM_DIGEST_ADD_NUMBERS(digest, ...)                                                        \
	lam_digest_add(digest, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))

static inline lam_digest lam_digest_join(lam_digest first, lam_digest second)
{
	lam_digest_add(&first, &second, sizeof second);
	return first;
}

static inline bool lam_digest_equal(lam_digest a, lam_digest b)
{
	return a.low64 == b.low64 && a.high64 == b.high64;
}
