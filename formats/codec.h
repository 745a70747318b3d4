/* codec.h: how chunks are compressed and guarded, in .tet, Zarr and HDF5 alike.
 *
 * Nothing decodes past the size that a chunk's shape gives it, not even a bomb. */
#pragma once

#include "formats/grid.h"

typedef struct {
	enum {
		LAM_ZSTD,
		LAM_DEFLATE, /* in gzip's or zlib's wrapping */
		LAM_BLOSC,
		LAM_LZF,
		LAM_SHUFFLE,
		LAM_FOREIGN, /* one that only the format's own library can undo */
		LAM_CRC32C,  /* from here on, four bytes that follow the data */
		LAM_FLETCHER32,
	} kind;
	size_t width; /* of the values that were shuffled */
} lam_codec;

enum { LAM_MAX_CODECS = 6 };

typedef struct {
	int count;
	lam_codec steps[LAM_MAX_CODECS]; /* in the order in which the writer took them */
} lam_codecs;

bool lam_codecs_add(lam_codecs *codecs, lam_codec step, lam_err *err);

/* For a fetch: sets the chunk's values. Without compression they stay within `stored`. At a foreign
 * step it stops and leaves them NULL, having shown that the steps up to there are no bomb. */
bool lam_chunk_decode(const lam_tensor *tensor, lam_chunk *chunk, const lam_codecs *codecs,
		      lam_str stored, lam_err *err);

/* Undoes one step that is no checksum, into just `size` bytes. */
bool lam_decode_exactly(lam_codec codec, lam_str stored, void *out, size_t size, lam_err *err);

/* Checks the sum that ends the bytes, and takes it off. */
bool lam_checksum_strip(lam_codec codec, lam_str *bytes, lam_err *err);
