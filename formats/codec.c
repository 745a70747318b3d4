#include "formats/codec.h"

#include "formats/cursor.h"

/* A LARGE chunk is counted first. What cannot be counted may grow only RATIO-fold. */
enum { RATIO = 32, LARGE = 128 << 20 };
enum { DEFLATE_RATIO = 100, DEFLATE_ALLOWANCE = 256 << 20 };

bool lam_codecs_add(lam_codecs *codecs, lam_codec step, lam_err *err)
{
	if (codecs->count == LAM_MAX_CODECS)
		return lam_fail(err, "has more than %d codecs", LAM_MAX_CODECS);
	codecs->steps[codecs->count++] = step;
	return true;
}

bool lam_deflate_fits(size_t stored, size_t inflated, size_t allowance, lam_err *err)
{
	return inflated <= allowance + DEFLATE_RATIO * stored ||
	       lam_fail(err,
			"%zu bytes would inflate to %zu, above the limit of %zu MiB plus %d times "
			"their size",
			stored, inflated, allowance >> 20, DEFLATE_RATIO);
}

static bool has_size(lam_str bytes, size_t size, lam_err *err)
{
	return bytes.size == size ||
	       lam_fail(err, "has %zu bytes, where its shape takes %zu", bytes.size, size);
}

static bool counts_to(lam_codec codec, lam_str bytes, size_t size, lam_err *err)
{
	return lam_codec_undo(codec, &bytes, NULL, size, err) && has_size(bytes, size, err);
}

bool lam_chunk_check(lam_codec codec, lam_str stored, size_t size, lam_err *err)
{
	return lam_chunk_fits(size, err) && counts_to(codec, stored, size, err);
}

/* The top three bits of Blosc's third byte name the codec within it. */
static bool inflates(lam_codec codec, lam_str bytes)
{
	return codec.kind == LAM_DEFLATE ||
	       (codec.kind == LAM_BLOSC && bytes.size > 2 && (uint8_t)bytes.data[2] >> 5 == 3);
}

/* What a step must decode to, or 0 if that is compressed in its turn. */
static size_t size_beneath(const lam_codecs *codecs, const lam_codec *step, size_t size)
{
	for (const lam_codec *inner = codecs->steps; inner < step; inner++)
		if (inner->kind >= LAM_CRC32C)
			size += sizeof(uint32_t);
		else if (inner->kind != LAM_SHUFFLE)
			return 0;
	return size;
}

/* The library will believe what the data says of itself. */
static bool can_hand_over(lam_codec codec, lam_str bytes, size_t most, bool suspect, lam_err *err)
{
	lam_cursor c = lam_cursor_on(bytes);
	if (codec.kind == LAM_SZIP && lam_cursor_uint(&c, 4) > most)
		return lam_fail(err, "its szip data is longer than its shape allows");
	return !suspect ||
	       lam_fail(err, "grows more than %d-fold, which its filter may do only up to %d MiB",
			RATIO, LARGE >> 20);
}

bool lam_chunk_decode(const lam_tensor *tensor, lam_chunk *chunk, const lam_codecs *codecs,
		      lam_str stored, lam_err *err)
{
	bool large = chunk->size > LARGE, suspect = large && chunk->size / RATIO > stored.size;
	/* Data can grow when it is compressed; and compressing it again gains little. */
	size_t most = chunk->size + chunk->size / 64 + 1024;
	size_t between = LAM_MIN(most, LAM_MAX(RATIO * stored.size, (size_t)LARGE / 4));
	lam_scratch *spare = tensor->source->chunks->spare;
	lam_str bytes = stored;
	int turns = 0;
	for (const lam_codec *step = codecs->steps + codecs->count; step-- > codecs->steps;) {
		if (step->kind >= LAM_CRC32C) {
			if (!lam_checksum_strip(*step, &bytes, err))
				return false;
			continue;
		}
		if (!lam_chunk_fits(chunk->size, err))
			return false;
		if (step->kind >= LAM_FOREIGN)
			return can_hand_over(*step, bytes, most, suspect, err);

		size_t due = size_beneath(codecs, step, chunk->size), room = due ? due : between;
		if ((inflates(*step, bytes) &&
		     !lam_deflate_fits(stored.size, room, DEFLATE_ALLOWANCE, err)) ||
		    (large && due && !counts_to(*step, bytes, due, err)))
			return false;
		void *out = step == codecs->steps
				    ? lam_chunk_room(tensor, chunk, err)
				    : lam_scratch_reserve(&spare[turns++ % 2], room, err);
		if (!out || !lam_codec_undo(*step, &bytes, out, room, err) ||
		    (due && !has_size(bytes, due, err)))
			return false;
	}
	if (!has_size(bytes, chunk->size, err))
		return false;
	chunk->values = (const uint8_t *)bytes.data;
	return turns == 0 || lam_chunk_keep(tensor, chunk, err);
}
