#include "formats/codec.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/cli.h"
#include "formats/cursor.h"
#include "formats/modules/modules.h"

/* Each decoder gives the size of its output, or SIZE_MAX if it is damaged or has no room. */
static size_t inflate_all(lam_str in, void *out, size_t room)
{
	z_stream z = { (const Bytef *)in.data, (uInt)in.size, .next_out = out,
		       .avail_out = (uInt)room };
	if (in.size > UINT32_MAX || inflateInit2(&z, MAX_WBITS + 32) != Z_OK)
		return SIZE_MAX;
	int status = inflate(&z, Z_FINISH);
	while (status == Z_STREAM_END && z.avail_in && inflateReset(&z) == Z_OK)
		status = inflate(&z, Z_FINISH); /* gzip members may follow one another */
	inflateEnd(&z);
	return status == Z_STREAM_END ? room - z.avail_out : SIZE_MAX;
}

static size_t unpack_zstd(lam_str in, void *out, size_t room)
{
	static _Thread_local ZSTD_DCtx
		*context; /* making one takes longer than a small chunk does */
	if (!context && !(context = ZSTD_createDCtx()))
		lam_cli_out_of_memory();
	size_t size = ZSTD_decompressDCtx(context, out, room, in.data, in.size);
	return ZSTD_isError(size) ? SIZE_MAX : size;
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
			return SIZE_MAX;
		memcpy(out + size, literals.data, literals.size);
		for (size += literals.size; length > 0; length--, size++)
			out[size] = out[size - back];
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
		return SIZE_MAX;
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

/* Replaces `bytes` by what they decode to in `out`. */
static bool decode(lam_codec codec, lam_str *bytes, void *out, size_t room, lam_err *err)
{
	static const char *const names[] = { "zstd", "deflate", "Blosc", "LZF", "shuffled" };
	size_t size;
	if (codec.kind == LAM_ZSTD) {
		size = unpack_zstd(*bytes, out, room);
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
	return size <= room ||
	       lam_fail(err, "its %s data is damaged, or longer than its shape allows",
			names[codec.kind]);
}

static bool has_size(lam_str bytes, size_t size, lam_err *err)
{
	return bytes.size == size ||
	       lam_fail(err, "has %zu bytes, where its shape takes %zu", bytes.size, size);
}

bool lam_decode_exactly(lam_codec codec, lam_str stored, void *out, size_t size, lam_err *err)
{
	return decode(codec, &stored, out, size, err) && has_size(stored, size, err);
}

bool lam_codecs_add(lam_codecs *codecs, lam_codec step, lam_err *err)
{
	if (codecs->count == LAM_MAX_CODECS)
		return lam_fail(err, "has more than %d codecs", LAM_MAX_CODECS);
	codecs->steps[codecs->count++] = step;
	return true;
}

bool lam_chunk_decode(const lam_tensor *tensor, lam_chunk *chunk, const lam_codecs *codecs,
		      lam_str stored, lam_err *err)
{
	lam_scratch *spare = tensor->source->chunks->spare;
	size_t room = chunk->size + chunk->size / 64 + 1024; /* data can grow when compressed */
	int turns = 0;
	for (const lam_codec *step = codecs->steps + codecs->count; step-- > codecs->steps;) {
		if (step->kind == LAM_FOREIGN)
			return true;
		if (step->kind >= LAM_CRC32C) {
			if (!lam_checksum_strip(*step, &stored, err))
				return false;
		} else if (step == codecs->steps) {
			void *out = lam_chunk_room(tensor, chunk, err);
			return out && lam_decode_exactly(*step, stored, out, chunk->size, err);
		} else {
			lam_scratch *out = &spare[turns++ % 2];
			if (!lam_chunk_fits(chunk->size, err) ||
			    !lam_scratch_reserve(out, room, err) ||
			    !decode(*step, &stored, out->data, room, err))
				return false;
		}
	}
	if (!has_size(stored, chunk->size, err))
		return false;
	chunk->values = (const uint8_t *)stored.data;
	return turns == 0 || lam_chunk_keep(tensor, chunk, err);
}
