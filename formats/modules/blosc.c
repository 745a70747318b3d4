#include <blosc.h>

#include "base/mem.h"
#include "formats/decoders.h"
#include "formats/modules/modules.h"

enum { MAX_BLOCK = LAM_MAX_WINDOW / 4 }; /* Blosc works in three copies of one, and we in a piece */

/* Decodes a piece at a time. Blosc counts in items, so a last part of one is left out. */
static bool is_sound(lam_str stored, size_t size)
{
	size_t item;
	int flags;
	blosc_cbuffer_metainfo(stored.data, &item, &flags);
	void *piece = lam_resize(NULL, MAX_BLOCK, 1);
	bool sound = item > 0;
	for (size_t at = 0, count; sound && at < size / item; at += count) {
		count = LAM_MIN(size / item - at, MAX_BLOCK / item);
		sound = blosc_getitem(stored.data, (int)at, (int)count, piece) ==
			(int)(count * item);
	}
	free(piece);
	return sound;
}

/* Blosc takes its input's length from the header, so that is checked first. */
static size_t decode(lam_str stored, void *out, size_t room)
{
	size_t size, stored_size, block;
	if (blosc_cbuffer_validate(stored.data, stored.size, &size) || size > room)
		return LAM_UNDECODED;
	blosc_cbuffer_sizes(stored.data, &size, &stored_size, &block);
	if (block > MAX_BLOCK)
		return LAM_TOO_WIDE;
	bool sound = out ? blosc_decompress_ctx(stored.data, out, size, 1) == (int)size
			 : is_sound(stored, size);
	return sound ? size : LAM_UNDECODED;
}

const lam_blosc_module lam_module = { decode };
