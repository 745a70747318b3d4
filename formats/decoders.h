/* decoders.h: one step of a chunk's decoding. */
#pragma once

#include "base/err.h"
#include "base/str.h"

typedef struct {
	enum {
		LAM_ZSTD,
		LAM_DEFLATE, /* in gzip's or zlib's wrapping */
		LAM_BLOSC,
		LAM_LZF,
		LAM_SHUFFLE,
		LAM_FOREIGN, /* one that only the format's own library can undo */
		LAM_SZIP,    /* foreign too, but it starts with the size that it decodes to */
		LAM_CRC32C,  /* from here on, four bytes that follow the data */
		LAM_FLETCHER32,
	} kind;
	size_t width; /* of the values that were shuffled */
} lam_codec;

enum { LAM_MAX_WINDOW = 128 << 20 }; /* the bytes that a decoder may take beside its output */

/* What a decoder gives in place of a size. */
#define LAM_UNDECODED SIZE_MAX	    /* the data is damaged, or has no room */
#define LAM_TOO_WIDE (SIZE_MAX - 1) /* for LAM_MAX_WINDOW */

/* For the kinds up to LAM_SHUFFLE: replaces `bytes` by what they decode to in `out`. Without `out`
 * it only finds the size. */
bool lam_codec_undo(lam_codec codec, lam_str *bytes, void *out, size_t room, lam_err *err);

/* For the last two: checks the sum that ends the bytes, and takes it off. */
bool lam_checksum_strip(lam_codec codec, lam_str *bytes, lam_err *err);
