/* decoder.h: tokens to text as they come, in whole characters. */
#pragma once

#include "base/buffer.h"
#include "text/vocab.h"

/* Set `vocab` and any options, and leave the rest zero. */
typedef struct {
	const lam_vocab *vocab;
	bool shows_control; /* control tokens give their markers */
	bool replaces;	    /* bytes that are no character come out as U+FFFD, not as they are */
	/* The next token begins a text, so the space that SentencePiece put before it is dropped.
	 * A BOS sets this. Without one, ids are taken to continue a text, and keep their space. */
	bool at_start;

	char held[4]; /* a character that is not whole yet */
	size_t held_size;
} lam_decoder;

/* Both add to `out`. The second gives up on a character that was begun and never finished. */
void lam_decode(lam_decoder *decoder, int32_t id, lam_buffer *out);
void lam_decode_end(lam_decoder *decoder, lam_buffer *out);
