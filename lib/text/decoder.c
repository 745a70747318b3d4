#include "text/decoder.h"

#include "text/vocab/tables.h"

/* Whether the bytes are a whole character, or the start of one. The second byte has the narrowest
 * range, and either of its ends shows whether there is any. */
static bool could_be_character(const char *bytes, size_t size, bool *whole)
{
	char low[4] = { 0, '\x80', '\x80', '\x80' }, high[4] = { 0, '\xbf', '\xbf', '\xbf' };
	int32_t code;
	size_t full = LAM_MAX(lam_utf8_next((lam_str){ memcpy(low, bytes, size), 4 }, &code),
			      lam_utf8_next((lam_str){ memcpy(high, bytes, size), 4 }, &code));
	*whole = full == size;
	return full >= size;
}

void lam_decode_end(lam_decoder *decoder, lam_buffer *out)
{
	if (decoder->held_size)
		lam_buffer_add(out, decoder->replaces
					    ? lam_str_of("\uFFFD")
					    : (lam_str){ decoder->held, decoder->held_size });
	decoder->held_size = 0;
}

static void take_byte(lam_decoder *decoder, char byte, lam_buffer *out)
{
	bool whole;
	decoder->held[decoder->held_size] = byte;
	if (could_be_character(decoder->held, decoder->held_size + 1, &whole)) {
		decoder->held_size++;
		if (whole) {
			lam_buffer_add(out, (lam_str){ decoder->held, decoder->held_size });
			decoder->held_size = 0;
		}
	} else if (decoder->held_size) {
		lam_decode_end(decoder, out);
		take_byte(decoder, byte, out);
	} else {
		decoder->held_size = 1;
		lam_decode_end(decoder, out);
	}
}

void lam_decode(lam_decoder *decoder, int32_t id, lam_buffer *out)
{
	const lam_vocab *vocab = decoder->vocab;
	lam_str text = (decoder->shows_control ? lam_vocab_spelling : lam_vocab_text)(vocab, id);
	if (decoder->at_start && lam_str_begins(text, " ") &&
	    lam_vocab_has(vocab, LAM_RULE_ADD_SPACE | LAM_RULE_ENSURE_SPACE))
		text = lam_str_from(text, 1);
	decoder->at_start = id == vocab->rules.bos;

	size_t valid = decoder->held_size ? 0 : lam_utf8_valid(text);
	lam_buffer_add(out, lam_str_part(text, 0, valid));
	for (size_t at = valid; at < text.size; at++)
		take_byte(decoder, text.data[at], out);
}
