/* codec.h: how chunks are compressed and guarded, in .tet, Zarr and HDF5 alike.
 *
 * Nothing decodes past the size that a chunk's shape gives it. A bomb may claim a large shape too,
 * so a large chunk is first only counted, which takes no room. The price is that a sound one
 * decodes twice; to spare those that shrank little would let a padded bomb through. */
#pragma once

#include "formats/decoders.h"
#include "formats/grid.h"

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

/* Whether a chunk of `size` bytes would come of undoing one step. It keeps nothing. */
bool lam_chunk_check(lam_codec codec, lam_str stored, size_t size, lam_err *err);

/* zlib takes two seconds even to count a GiB of zeros, so deflate has a limit of its own: a
 * hundredfold, beyond an `allowance` that takes about half a second. */
bool lam_deflate_fits(size_t stored, size_t inflated, size_t allowance, lam_err *err);
