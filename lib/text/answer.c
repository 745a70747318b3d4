#include "text/answer.h"

#include "text/ids.h"

static void hold(lam_answer *a, int32_t id)
{
	a->held = lam_grow(a->held, &a->held_capacity, a->held_count + 1, sizeof id);
	a->held[a->held_count++] = id;
}

/* Where the first stop text begins, or with `partly` also one that the text's end cuts short. Gives
 * the text's size if there is none. */
static size_t find_stop(lam_words stops, lam_str text, bool partly)
{
	for (size_t at = 0; at < text.size; at++)
		for (size_t i = 0; i < stops.count; i++) {
			size_t size = strlen(stops.items[i]), room = text.size - at;
			if ((partly || size <= room) &&
			    memcmp(text.data + at, stops.items[i], LAM_MIN(size, room)) == 0)
				return at;
		}
	return text.size;
}

/* Settles the held tokens that lie within the first `size` bytes, and returns their bytes. */
static size_t settle(lam_answer *a, size_t size)
{
	size_t used = 0;
	for (; a->settled < a->held_count; a->settled++) {
		size_t more = lam_vocab_text(a->decoder.vocab, a->held[a->settled]).size;
		if (used + more > size)
			break;
		used += more;
	}
	return used;
}

/* Holds tokens that spell the text, each the longest that fits. */
static void spell(lam_answer *a, lam_str text)
{
	const lam_vocab *vocab = a->decoder.vocab;
	for (size_t longest = 1; text.size && longest; text.data += longest, text.size -= longest) {
		int32_t best = LAM_NO_TOKEN;
		longest = 0;
		for (int32_t id = 0; (size_t)id < lam_vocab_size(vocab); id++) {
			lam_str token = lam_vocab_text(vocab, id);
			if (token.size > longest && token.size <= text.size &&
			    memcmp(token.data, text.data, token.size) == 0)
				best = id, longest = token.size;
		}
		if (longest)
			hold(a, best);
	}
}

static bool is_stop_marker(const lam_answer *a, int32_t id)
{
	const lam_vocab *vocab = a->decoder.vocab;
	for (size_t i = 0; i < a->stops.count && lam_vocab_is_control(vocab, id); i++)
		if (lam_str_is(lam_vocab_spelling(vocab, id), a->stops.items[i]))
			return true;
	return false;
}

void lam_answer_add(lam_answer *a, int32_t id)
{
	if ((a->stopped = is_stop_marker(a, id)))
		return;
	hold(a, id);
	lam_buffer_add(&a->held_text, lam_vocab_text(a->decoder.vocab, id));

	lam_str text = lam_buffer_bytes(&a->held_text);
	size_t stop = find_stop(a->stops, text, false);
	if ((a->stopped = stop < text.size)) {
		size_t used = settle(a, stop);
		a->held_count = a->settled;
		spell(a, (lam_str){ text.data + used, stop - used });
		return;
	}
	size_t used = settle(a, find_stop(a->stops, text, true));
	if (used)
		memmove(a->held_text.data, text.data + used, a->held_text.size -= used);
}

bool lam_answer_print(lam_answer *a, bool ended, lam_err *err)
{
	lam_ids_line line = { .ids = a->held, .count = ended ? a->held_count : a->settled };
	for (size_t i = 0; i < line.count; i++)
		lam_decode(&a->decoder, line.ids[i], &a->text);
	if (ended)
		lam_decode_end(&a->decoder, &a->text);
	if (!line.count)
		return true;
	if (!lam_ids_write(a->fd, "standard output", &line, err))
		return false;
	a->held_count -= line.count;
	a->settled = 0;
	memmove(a->held, a->held + line.count, a->held_count * sizeof *a->held);
	return true;
}

void lam_answer_free(lam_answer *answer)
{
	free(answer->text.data);
	free(answer->held);
	free(answer->held_text.data);
}
