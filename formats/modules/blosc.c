#include <blosc.h>

#include "formats/decoders.h"
#include "formats/modules/modules.h"

/* Blosc takes its input's length from the header, so that is checked first. It works in two
 * copies of a block, and cannot give more than its header says. */
static size_t decode(lam_str stored, void *out, size_t room)
{
	size_t size, stored_size, block;
	if (blosc_cbuffer_validate(stored.data, stored.size, &size) || size > room)
		return LAM_UNDECODED;
	blosc_cbuffer_sizes(stored.data, &size, &stored_size, &block);
	if (block > LAM_MAX_WINDOW / 2)
		return LAM_TOO_WIDE;
	bool sound = !out || blosc_decompress_ctx(stored.data, out, size, 1) == (int)size;
	return sound ? size : LAM_UNDECODED;
}

const lam_blosc_module lam_module = { decode };
