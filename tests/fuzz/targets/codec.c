/* The first byte picks a decoder. Counting what the rest decodes to must agree with decoding it. */
#include "../input.h"
#include "formats/decoders.h"

enum { ROOM = 1 << 18 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t out[ROOM];
	if (!size)
		return 0;
	lam_err err;
	lam_codec codec = { data[0] % (LAM_SHUFFLE + 1), data[0] / 16 };
	lam_str counted = { (const char *)data + 1, size - 1 }, decoded = counted;
	bool counts = lam_codec_undo(codec, &counted, NULL, ROOM, &err);
	bool decodes = lam_codec_undo(codec, &decoded, out, ROOM, &err);
	/* In pieces, Blosc and zstd are not strict about quite the same things. */
	bool alike = codec.kind != LAM_BLOSC && codec.kind != LAM_ZSTD;
	if (counts == decodes ? counts && counted.size != decoded.size : alike)
		abort();
	return 0;
}
