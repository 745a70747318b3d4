#include <blosc.h>

#include "formats/modules/modules.h"

static size_t decode(lam_str stored, void *out, size_t room)
{
	size_t size; /* Blosc takes its input's length from the header, so that is checked first */
	if (blosc_cbuffer_validate(stored.data, stored.size, &size) || size > room)
		return SIZE_MAX;
	return blosc_decompress_ctx(stored.data, out, size, 1) == (int)size ? size : SIZE_MAX;
}

const lam_blosc_module lam_module = { decode };
