/* frame.h: what the stream's reader and writer agree on.
 *
 *	55799({"lamina": 1, "tensor": "logits", "layer": 999, "model": 4660, "context": 2048,
 *	       "position": 0, "tokens": [464, 3290], "drafts": 0, "continues": false, "more": false,
 *	       "pad": h'0000', "data": 40([[1, 50257], 85(h'...')])})
 *	55799({"lamina": 1, "end": true})
 *
 * "pad" puts the values a multiple of 64 bytes into the frame. A reader keeps each frame at the
 * start of its buffer, so the kernel's copy out of the pipe is the only one. */
#pragma once

#include "formats/stream.h"

enum {
	LAM_STREAM_VERSION = 1,
	LAM_FRAME_ALIGNMENT = 64,
	LAM_TAG_ARRAY = 40,   /* RFC 8746: a shape, then the values in row-major order */
	LAM_TAG_F32 = 85,     /* little-endian binary32 */
	LAM_TAG_CBOR = 55799, /* RFC 8949's magic number */
};
