/* position.c: rows taken for other positions, and angles recovered from the rows themselves.
 *
 * A pair of channels is a complex number, so the engine's over ours is the angle by which it is
 * off. That angle is the offset times the pair's frequency, or the position times the frequency's
 * error: either way a line through the origin, which is followed outwards as it wraps around. */
#include <complex.h>
#include <math.h>

#include "compare/mistakes/mistake.h"

typedef struct {
	double moment, inertia;
} line;

static double slope_of(const line *l)
{
	return l->inertia > 0 ? l->moment / l->inertia : 0;
}

/* Points come in the order of x. */
static void extend_line(line *l, double x, double complex turn)
{
	double expected = slope_of(l) * x, weight = cabs(turn);
	if (!isfinite(weight))
		return;
	l->moment += weight * x * (expected + carg(turn * cexp(-I * expected)));
	l->inertia += weight * x * x;
}

static double complex turn_of(const lam_node *node, const float *want, const float *got,
			      size_t pair)
{
	size_t size = node->settings->head_size, half = size / 2;
	double complex sum = 0;
	for (size_t i = pair; i < node->width; i += size)
		sum += (want[i] - I * want[i + half]) * (got[i] + I * got[i + half]);
	return sum;
}

long lam_rope_offset(const lam_node *node, const float *want, const float *got)
{
	line l = { 0 };
	for (size_t pair = node->settings->head_size / 2; pair--;)
		if (node->settings->rope.frequencies[pair] > 1e-9)
			extend_line(&l, node->settings->rope.frequencies[pair],
				    turn_of(node, want, got, pair));
	return fabs(slope_of(&l)) < LAM_MAX_CONTEXT ? lround(slope_of(&l)) : 0;
}

static bool reads_position(const lam_node *node)
{
	return node->op == &lam_op_rope || node->op == &lam_op_positions;
}

static void propose_offsets(const lam_case *c)
{
	for (int offset = -4; offset <= 4; offset++)
		lam_propose(c, (lam_edit){ .value = offset });
}

static void propose_late(const lam_case *c)
{
	if (reads_position(c->node) && c->replay->decode < c->replay->rows)
		propose_offsets(c);
}

static void offset_late(lam_run *run, const lam_edit *edit)
{
	for (size_t row = run->replay->decode; row < run->to; row++)
		lam_run_offsets(run)[row] += (long)edit->value;
}

static void offset_all(lam_run *run, const lam_edit *edit)
{
	for (size_t row = 0; row < run->to; row++)
		lam_run_offsets(run)[row] += (long)edit->value;
}

static void propose_restart(const lam_case *c)
{
	if (reads_position(c->node) && c->replay->decode < c->replay->rows)
		lam_propose(c, (lam_edit){ 0 });
}

static void restart(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	for (size_t row = 0; row < run->to; row++)
		lam_run_offsets(run)[row] -= (long)run->replay->steps[row];
}

static void propose_each_row(const lam_case *c)
{
	if (!c->got)
		return;
	const lam_replay *r = c->replay;
	float *offsets = lam_case_table(c, r->rows);
	size_t first = r->rows, width = c->node->width;
	bool constant = true;
	for (size_t row = 0; row < r->rows; row++) {
		if (!lam_case_judges(c, row))
			continue;
		offsets[row] = (float)lam_rope_offset(c->node, c->want + row * width,
						      c->got + row * width);
		first = first == r->rows && offsets[row] ? row : first;
		constant &= first == r->rows || offsets[row] == offsets[first];
	}
	if (first < r->rows)
		lam_propose(c, (lam_edit){ .value = (double)r->positions[first],
					   .own = (double)r->positions[first] + offsets[first],
					   .table = offsets,
					   .text = constant ? "takes position {} for {}, and is "
							      "off by as much from there on"
							    : "takes position {} for {}, and is "
							      "off by varying amounts after it" });
}

static void offset_each_row(lam_run *run, const lam_edit *edit)
{
	for (size_t row = 0; row < run->to; row++)
		lam_run_offsets(run)[row] += (long)edit->table[row];
}

/* The table has each pair's frequency, and then the gain. */
static void propose_frequencies(const lam_case *c)
{
	if (!c->got)
		return;
	const lam_replay *r = c->replay;
	const lam_rope_settings *rope = &c->node->settings->rope;
	size_t pairs = c->node->settings->head_size / 2, width = c->node->width;
	size_t low = pairs, high = 0, most = 0;
	float *table = lam_case_table(c, pairs + 1), *ratios = lam_case_table(c, pairs);
	for (size_t pair = 0; pair < pairs; pair++) {
		line l = { 0 };
		for (size_t row = 0; row < r->rows; row++)
			if (lam_case_judges(c, row))
				extend_line(&l, (double)r->positions[row],
					    turn_of(c->node, c->want + row * width,
						    c->got + row * width, pair));
		table[pair] = rope->frequencies[pair] + (float)slope_of(&l);
		ratios[pair] = table[pair] / rope->frequencies[pair];
		if (fabs(slope_of(&l)) * (double)r->positions[r->rows - 1] < c->check->tolerance)
			continue;
		most = low == pairs || fabsf(ratios[pair] - 1) > fabsf(ratios[most] - 1) ? pair
											 : most;
		low = LAM_MIN(low, pair);
		high = pair;
	}
	double gain = sqrt(c->check->gap.norms[1] / c->check->gap.norms[0]);
	table[pairs] = rope->gain * (float)gain;
	const char *text = "multiplies its result by {}, which this model does not";
	if (low < pairs)
		text = lam_arena_format(&c->replay->arena,
					"turns pairs %zu to %zu of %zu at the wrong speed: pair "
					"%zu at %.3g times this model's",
					low, high, pairs, most, ratios[most]);
	lam_propose(c, (lam_edit){ .value = gain, .table = table, .text = text });
}

static void set_frequencies(lam_run *run, const lam_edit *edit)
{
	size_t pairs = run->settings.head_size / 2;
	memcpy(run->settings.rope.frequencies, edit->table, pairs * sizeof *edit->table);
	run->settings.rope.gain = edit->table[pairs];
}

const lam_mistake lam_position_mistakes[] = {
	{ "position", NULL, propose_late, offset_late,
	  .text = "positions are off by {} after the first step", LAM_WHOLE, true },
	{ "position", NULL, propose_restart, restart,
	  .text = "counts positions from 0 again in each step", .shared = true },
	{ "position", &lam_op_positions, propose_offsets, offset_all,
	  .text = "positions are off by {}", LAM_WHOLE },
	{ "position", &lam_op_rope, propose_offsets, offset_all,
	  .text = "positions are off by {} between queries and keys", LAM_WHOLE },
	{ "position", &lam_op_rope, propose_each_row, offset_each_row },
	{ "rope", &lam_op_rope, propose_frequencies, set_frequencies },
	{ 0 },
};
