/* cbor.h: CBOR one item at a time, through libcbor's streaming layer.
 *
 * Its tree layer would copy every string and allocate whatever a header claims. Here strings stay
 * where they lie. Lengths are definite: an indefinite one counts as malformed. */
#pragma once

#include "base/buffer.h"
#include "formats/cursor.h"

typedef enum {
	LAM_CBOR_MALFORMED,
	LAM_CBOR_CUT, /* the bytes end within the item */
	LAM_CBOR_UINT,
	LAM_CBOR_BOOL,
	LAM_CBOR_BYTES,
	LAM_CBOR_TEXT,
	LAM_CBOR_ARRAY,
	LAM_CBOR_MAP,
	LAM_CBOR_TAG,
	LAM_CBOR_OTHER, /* negative numbers, floats, null */
} lam_cbor_kind;

typedef struct {
	lam_cbor_kind kind;
	/* The number, the length or the count of children or pairs. If cut, the bytes it needs. */
	uint64_t value;
	const uint8_t *data; /* of a string */
} lam_cbor_item;

/* Steps over an item, less its children. At a malformed or cut one the cursor stays. */
lam_cbor_item lam_cbor_next(lam_cursor *c);

/* How many items follow as part of this one. At most UINT32_MAX. */
uint64_t lam_cbor_children(lam_cbor_item item);

/* These set `overrun` if they meet anything but what they are asked for. */
uint64_t lam_cbor_take(lam_cursor *c, lam_cbor_kind kind);
lam_str lam_cbor_take_string(lam_cursor *c, lam_cbor_kind kind);
void lam_cbor_skip(lam_cursor *c); /* an item and all that it holds */

/* For a string, this writes the length alone. */
void lam_cbor_put(lam_buffer *out, lam_cbor_kind kind, uint64_t value);
void lam_cbor_put_string(lam_buffer *out, lam_cbor_kind kind, lam_str string);
void lam_cbor_put_text(lam_buffer *out, const char *text);

/* A map's key, and then lam_cbor_put. */
void lam_cbor_put_pair(lam_buffer *out, const char *key, lam_cbor_kind kind, uint64_t value);
