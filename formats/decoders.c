/* decoders.c: each way of compressing, undone. */
#include "formats/decoders.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/cli.h"
#include "formats/cursor.h"
#include "formats/modules/modules.h"

enum { PIECE = 1 << 17 }; /* of output that is only counted */

/* Each decoder gives the size of its output, or else LAM_UNDECODED or LAM_TOO_WIDE. */
static size_t inflate_all(lam_str in, uint8_t *out, size_t room)
{
	uint8_t piece[PIECE];
	size_t size = 0;
	z_stream z = { (const Bytef *)in.data, (uInt)in.size };
	if (in.size > UINT32_MAX)
		return LAM_UNDECODED;
	int status = inflateInit2(&z, MAX_WBITS + 32);
	while (status == Z_OK && size <= room) {
		size_t offered = z.avail_out = (uInt)(out ? room - size : PIECE);
		z.next_out = out ? out + size : piece;
		status = inflate(&z, out ? Z_FINISH : Z_NO_FLUSH);
		size += offered - z.avail_out;
		if (status == Z_STREAM_END && z.avail_in)
			status = inflateReset(&z); /* gzip members may follow one another */
	}
	inflateEnd(&z);
	if (status == Z_MEM_ERROR)
		lam_cli_out_of_memory();
	return status == Z_STREAM_END ? size : LAM_UNDECODED;
}

/* Making one takes longer than a small chunk does. */
static ZSTD_DCtx *zstd_context(void)
{
	static _Thread_local ZSTD_DCtx *context;
	if (!context && !(context = ZSTD_createDCtx()))
		lam_cli_out_of_memory();
	return context;
}

static size_t unpack_zstd(lam_str in, void *out, size_t room)
{
	size_t size = ZSTD_decompressDCtx(zstd_context(), out, room, in.data, in.size);
	return ZSTD_isError(size) ? LAM_UNDECODED : size;
}

/* zstd keeps a window of its own here, and by default refuses one above LAM_MAX_WINDOW. */
static size_t count_zstd(lam_str in, size_t room)
{
	uint8_t piece[PIECE];
	ZSTD_inBuffer from = { in.data, in.size };
	size_t size = 0, owed;
	ZSTD_DCtx_reset(zstd_context(), ZSTD_reset_session_only);
	do {
		ZSTD_outBuffer to = { piece, PIECE };
		owed = ZSTD_decompressStream(zstd_context(), &to, &from);
		size += to.pos;
	} while (!ZSTD_isError(owed) && from.pos < from.size && size <= room);
	if (ZSTD_getErrorCode(owed) == ZSTD_error_memory_allocation)
		lam_cli_out_of_memory();
	if (ZSTD_getErrorCode(owed) == ZSTD_error_frameParameter_windowTooLarge)
		return LAM_TOO_WIDE;
	return owed ? LAM_UNDECODED : size;
}

/* h5py's own filter. A byte's top three bits are the length of a match, or 0 before literals. */
static size_t unpack_lzf(lam_str in, uint8_t *out, size_t room)
{
	size_t size = 0;
	for (lam_cursor c = lam_cursor_on(in); c.left;) {
		size_t head = lam_cursor_uint(&c, 1), length = head >> 5, back = 0;
		lam_str literals = lam_cursor_take(&c, length ? 0 : head + 1, 1);
		if (length) {
			length += 2 + (length == 7 ? lam_cursor_uint(&c, 1) : 0);
			back = (head % 32 << 8) + lam_cursor_uint(&c, 1) + 1;
		}
		if (c.overrun || back > size || literals.size + length > room - size)
			return LAM_UNDECODED;
		if (out) {
			memcpy(out + size, literals.data, literals.size);
			for (size_t at = size; at < size + length; at++)
				out[at] = out[at - back];
		}
		size += literals.size + length;
	}
	return size;
}

static inline void interleave(const uint8_t *restrict in, uint8_t *restrict out, size_t count,
			      size_t width)
{
	for (size_t i = 0; i < count; i++)
#pragma GCC unroll 8
		for (size_t byte = 0; byte < width; byte++)
			out[i * width + byte] = in[byte * count + i];
}

static size_t unshuffle(lam_str in, uint8_t *out, size_t room, size_t width)
{
	if (in.size > room || width == 0)
		return LAM_UNDECODED;
	if (!out)
		return in.size;
	const uint8_t *bytes = (const uint8_t *)in.data;
	size_t count = in.size / width;
	if (width == 4) /* a constant width unrolls */
		interleave(bytes, out, count, 4);
	else if (width == 8)
		interleave(bytes, out, count, 8);
	else
		interleave(bytes, out, count, width);
	memcpy(out + count * width, bytes + count * width, in.size % width);
	return in.size;
}

bool lam_codec_undo(lam_codec codec, lam_str *bytes, void *out, size_t room, lam_err *err)
{
	static const char *const names[] = { "zstd", "deflate", "Blosc", "LZF", "shuffled" };
	size_t size;
	if (codec.kind == LAM_ZSTD) {
		size = out ? unpack_zstd(*bytes, out, room) : count_zstd(*bytes, room);
	} else if (codec.kind == LAM_DEFLATE) {
		size = inflate_all(*bytes, out, room);
	} else if (codec.kind == LAM_LZF) {
		size = unpack_lzf(*bytes, out, room);
	} else if (codec.kind == LAM_SHUFFLE) {
		size = unshuffle(*bytes, out, room, codec.width);
	} else {
		const lam_blosc_module *blosc = lam_module_load("blosc", err);
		if (!blosc)
			return false;
		size = blosc->decode(*bytes, out, room);
	}
	*bytes = (lam_str){ out, size };
	if (size == LAM_TOO_WIDE)
		return lam_fail(err, "its %s data takes more than the limit of %d MiB to work in",
				names[codec.kind], LAM_MAX_WINDOW >> 20);
	return size <= room ||
	       lam_fail(err, "its %s data is damaged, or longer than its shape allows",
			names[codec.kind]);
}
