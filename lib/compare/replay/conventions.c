/* conventions.c: queries and keys that are reordered alike, or turned alike, give
 * the same scores. */
#include <math.h>

#include "compare/mistakes/mistake.h"

#define FAR 0.2 /* an error that no rounding comes near */

typedef struct {
	const lam_node *nodes[8];
	size_t count;
} sides;

static sides dumped_sides(const lam_replay *r, int layer)
{
	sides found = { 0 };
	for (size_t i = lam_model_layer_start(r->model, layer);
	     i < lam_model_layer_start(r->model, layer + 1); i++)
		if (r->slots[i].series.count && lam_label_side(r->model->nodes[i].label) &&
		    found.count < LAM_COUNT(found.nodes))
			found.nodes[found.count++] = &r->model->nodes[i];
	return found;
}

static double error_of(lam_replay *r, const lam_node *node, size_t rows)
{
	const float *want = lam_want(r, node, 0), *got = lam_value(r, node, 0);
	const lam_slot *s = lam_slot_of(r, node);
	lam_gap sum = { 0 };
	for (size_t row = 0; row < rows; row++)
		if (s->got_states[row] == LAM_ROW_SOUND && s->want_states[row] == LAM_ROW_SOUND) {
			lam_gap gap = lam_gap_of(want + row * node->width, got + row * node->width,
						 node->width);
			lam_gap_add(&sum, &gap);
		}
	return lam_gap_error(&sum, 0);
}

/* A projection weighs more than RoPE: where both are in one order, it is RoPE that
 * does not suit. */
static int count_wrong(lam_replay *r, const sides *s)
{
	int wrong = 0;
	for (size_t i = 0; i < s->count; i++)
		if (error_of(r, s->nodes[i], r->rows) > FAR)
			wrong += s->nodes[i]->op == &lam_op_rope ? 10 : 11;
	return wrong;
}

static void adopt_order(lam_replay *r, const sides *s, lam_convention *convention)
{
	int wrong = count_wrong(r, s);
	if (!wrong || s->nodes[0]->settings->head_size % 2)
		return;
	convention->interleaved = true;
	lam_forget(r, -1);
	if (count_wrong(r, s) < wrong)
		return;
	convention->interleaved = false;
	lam_forget(r, -1);
}

/* The first row shows it: nothing else that can be wrong with RoPE turns position 0. */
static void adopt_shift(lam_replay *r, const sides *s, lam_convention *convention)
{
	long shift = 0;
	for (size_t i = 0; i < s->count; i++) {
		const lam_node *node = s->nodes[i];
		if (node->op != &lam_op_rope)
			continue;
		if (!isfinite(error_of(r, node, 1)) || error_of(r, node, 1) < 1e-3)
			return;
		long own = lam_rope_offset(node, lam_want(r, node, 0), lam_got(r, node));
		if (!own || (shift && own != shift))
			return;
		shift = own;
	}
	if (!shift)
		return;
	const lam_node *last = s->nodes[s->count - 1];
	double before = error_of(r, last, 1);
	convention->shift = shift;
	lam_forget(r, -1);
	if (error_of(r, last, 1) < before / 3)
		return;
	convention->shift = 0;
	lam_forget(r, -1);
}

void lam_adopt_conventions(lam_replay *r, int layer)
{
	sides s = dumped_sides(r, layer);
	lam_convention *convention = lam_convention_of(r, layer);
	adopt_order(r, &s, convention);
	adopt_shift(r, &s, convention);
}
