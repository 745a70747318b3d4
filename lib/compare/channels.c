/* channels.c: notices that one of two dumps has its queries and keys in GGUF's order.
 *
 * That is right as long as both are, so one of them alone is left to diverge. Dumps do not say how
 * wide a head is, so every width is tried. */
#include "compare/pairs.h"

enum { SAMPLE_ROWS = 4, MAX_WIDTH = 1 << 15 };

typedef struct {
	size_t dim;
	int interleaved;
} order;

/* Leaves dim 0 unless some order is several times closer than none. */
static bool best_order(lam_pair pair, order *best, lam_err *err)
{
	size_t rows = LAM_MIN(pair.rows, (size_t)SAMPLE_ROWS), count = rows * pair.width;
	float *room = lam_resize(NULL, 3 * count, sizeof *room), *moved = room + 2 * count;
	float *values[2] = { room, room + count };
	bool ok = lam_pair_read(&pair, 0, rows, 0, pair.width, values, err);
	double least = ok ? lam_gap_of(values[0], values[1], count).squares / 10 : 0;
	bool far = ok && least > 1e-5 * lam_gap_of(values[0], values[0], count).norms[0];
	for (size_t dim = 4; far && dim <= pair.width; dim += 2)
		for (int side = 0; side < 2 && pair.width % dim == 0; side++) {
			memcpy(moved, values[side], count * sizeof *moved);
			lam_interleave(moved, count, dim, true);
			double squares = lam_gap_of(moved, values[!side], count).squares;
			if (squares < least) {
				least = squares;
				*best = (order){ dim, side };
			}
		}
	free(room);
	return ok;
}

static const lam_checkpoint *checkpoint_of(const lam_pair *pair)
{
	return pair->sides[0].of;
}

/* A layer's earliest pair of queries, or of keys. */
static const lam_pair *earliest(const lam_pair *pairs, size_t count, char side)
{
	const lam_pair *found = NULL;
	for (const lam_pair *pair = pairs; pair < pairs + count; pair++) {
		const lam_label *label = &checkpoint_of(pair)->label;
		if (lam_label_side(label->name) == side && pair->width <= MAX_WIDTH &&
		    (!found || label->stage < checkpoint_of(found)->label.stage))
			found = pair;
	}
	return found;
}

static bool match_layer(lam_pair *pairs, size_t count, order *found, lam_err *err)
{
	const lam_pair *q = earliest(pairs, count, 'q'), *k = earliest(pairs, count, 'k');
	order of_q = { 0 }, of_k = { 0 };
	if (!q || !k)
		return true;
	if (!best_order(*q, &of_q, err) || !best_order(*k, &of_k, err))
		return false;
	if (!of_q.dim || of_q.dim != of_k.dim || of_q.interleaved != of_k.interleaved)
		return true;
	*found = of_q;
	for (lam_pair *pair = pairs; pair < pairs + count; pair++) {
		const char *name = checkpoint_of(pair)->label.name;
		bool cached = !strcmp(name, "k_cache") || !strcmp(name, "k_after_repeat");
		if ((lam_label_side(name) || cached) && pair->width % of_q.dim == 0) {
			pair->dim = of_q.dim;
			pair->interleaved = of_q.interleaved;
		}
	}
	return true;
}

bool lam_pairs_match_channels(lam_pairs *pairs, lam_report *report, lam_err *err)
{
	order found = { 0 };
	for (size_t i = 0, end = 0; i < pairs->count; i = end) {
		int layer = checkpoint_of(&pairs->items[i])->layer;
		while (end < pairs->count && checkpoint_of(&pairs->items[end])->layer == layer)
			end++;
		if (!match_layer(pairs->items + i, end - i, &found, err))
			return false;
	}
	if (found.dim)
		lam_lines_add(&report->notes,
			      "%c has queries and keys alike in GGUF's order of channels, which is "
			      "no mistake; they were compared in that order",
			      "AB"[found.interleaved]);
	return true;
}
