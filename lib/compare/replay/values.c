#include "compare/replay/values.h"

#include <math.h>

#include "base/half.h"
#include "compare/replay/run.h"
#include "model/mixture.h"

static void list_rows(lam_replay *r)
{
	const lam_trace *t = r->trace;
	size_t capacity = 0;
	for (size_t i = 0; i < t->step_count; i++)
		capacity += t->steps[i].tokens;
	r->positions = lam_arena_alloc(&r->arena, capacity + 1, sizeof *r->positions);
	r->steps = lam_arena_alloc(&r->arena, capacity + 1, sizeof *r->steps);
	for (const lam_trace_step *s = t->steps; s < t->steps + t->step_count; s++) {
		size_t end = s->position + s->tokens;
		if (s + 1 < t->steps + t->step_count)
			end = LAM_MIN(end, s[1].position);
		for (size_t position = s->position; position < end; position++, r->rows++) {
			r->positions[r->rows] = position;
			r->steps[r->rows] = s->position;
			r->reach += position == r->rows;
			r->decode += s == t->steps;
		}
	}
}

size_t lam_row_at(const lam_replay *r, size_t position)
{
	size_t row = 0;
	for (size_t high = r->rows; row < high;) {
		size_t middle = (row + high) / 2;
		if (r->positions[middle] < position)
			row = middle + 1;
		else
			high = middle;
	}
	return row;
}

/* candle's logits are those of the last product, whether or not a cap follows it. */
static lam_series series_of(const lam_replay *r, const lam_node *node)
{
	const lam_node *last = &r->model->nodes[r->model->count - 1];
	lam_series series = { 0 };
	if (node->dumped)
		series = lam_trace_find(r->trace, node->layer, node->label);
	if (!series.count && node->layer == last->layer && node->op == &lam_op_linear)
		series = lam_trace_find(r->trace, node->layer, "logits_pre_softcap");
	return series;
}

void lam_replay_lay_out(lam_replay *r, void (*misfit)(lam_replay *r, const lam_node *node,
						      const lam_checkpoint *checkpoint))
{
	list_rows(r);
	r->slots = lam_arena_alloc(&r->arena, r->model->count, sizeof *r->slots);
	r->conventions =
		lam_arena_alloc(&r->arena, (size_t)r->model->layers + 1, sizeof *r->conventions);
	for (const lam_node *node = r->model->nodes; node < r->model->nodes + r->model->count;
	     node++) {
		lam_series series = series_of(r, node);
		for (size_t i = 0; i < series.count; i++)
			if (series.items[i].irregular || series.items[i].width != node->width) {
				misfit(r, node, &series.items[i]);
				series.count = 0;
			}
		lam_slot_of(r, node)->series = series;
	}
}

const char *lam_shown_label(const lam_replay *r, const lam_node *node)
{
	while (!node->dumped && node + 1 < r->model->nodes + r->model->count) {
		const lam_node *same = lam_model_find(r->model, node->layer, node->label);
		if (same->dumped && node->layer == same->layer &&
		    strcmp(node->label, "output") != 0)
			return same->label;
		node++;
	}
	return node->label;
}

static size_t mark_span(const lam_replay *r, const lam_node *node, bool *inside)
{
	size_t count = inside[lam_node_index(r->model, node)] = true;
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		if (!lam_slot_of(r, node->inputs[i])->series.count &&
		    !inside[lam_node_index(r->model, node->inputs[i])])
			count += mark_span(r, node->inputs[i], inside);
	return count;
}

lam_node_span lam_span_of(lam_replay *r, const lam_node *node)
{
	bool *inside = lam_alloc(r->model->count, sizeof *inside);
	lam_node_span span = { lam_arena_alloc(&r->arena, mark_span(r, node, inside),
					       sizeof(lam_node *)) };
	for (size_t i = 0; i < r->model->count; i++)
		if (inside[i])
			span.nodes[span.count++] = &r->model->nodes[i];
	free(inside);
	if (!lam_span_has(&span, &lam_op_attention))
		span.from = lam_row_at(r, lam_slot_of(r, node)->series.items->position);
	return span;
}

bool lam_span_has(const lam_node_span *span, const lam_op *op)
{
	for (size_t i = 0; i < span->count; i++)
		if (span->nodes[i]->op == op)
			return true;
	return false;
}

static void set_aside(lam_replay *r, const lam_node *node, size_t row)
{
	lam_slot *s = lam_slot_of(r, node);
	size_t size = node->width * sizeof(float);
	if (!s->finite)
		s->finite = memcpy(lam_resize(NULL, r->rows, size), s->got, r->rows * size);
	memset(s->finite + row * node->width, 0, size);
	s->got_states[row] = LAM_ROW_ABSENT;
}

const float *lam_got(lam_replay *r, const lam_node *node)
{
	lam_slot *s = lam_slot_of(r, node);
	if (s->got)
		return s->got;
	s->got = lam_alloc(r->rows, node->width * sizeof(float));
	s->got_states = memset(lam_alloc(r->rows, 1), LAM_ROW_ABSENT, r->rows);
	for (const lam_checkpoint *c = s->series.items; c < s->series.items + s->series.count;
	     c++) {
		size_t row = lam_row_at(r, c->position), rows = c->end - c->position;
		lam_window window = lam_window_at(c, c->position);
		float *out = s->got + row * node->width;
		r->failed = r->failed ||
			    !lam_window_read(&window, 0, rows, 0, node->width, out, r->err);
		if (lam_convention_of(r, node->layer)->interleaved && lam_label_side(node->label))
			lam_interleave(out, rows * node->width, node->settings->head_size, true);
		memset(s->got_states + row, LAM_ROW_SOUND, rows);
	}
	for (size_t row = 0; row < r->rows; row++)
		if (s->got_states[row] == LAM_ROW_SOUND &&
		    !r->compute.kernels->row->all_finite(s->got + row * node->width, node->width))
			set_aside(r, node, row);
	return s->got;
}

const float *lam_value(lam_replay *r, const lam_node *node, size_t from)
{
	lam_slot *s = lam_slot_of(r, node);
	if (!s->series.count)
		return lam_want(r, node, from);
	lam_got(r, node);
	return s->finite ? s->finite : s->got;
}

static const uint8_t *states_of(const lam_replay *r, const lam_node *node)
{
	const lam_slot *s = lam_slot_of(r, node);
	return s->series.count ? s->got_states : s->want_states;
}

/* An engine's own logits tie within their rounding. Ours differ from its by all the
 * noise so far. */
static bool nearly_ties(const lam_replay *r, const lam_node *node, const float *logits)
{
	const lam_settings *s = node->settings;
	if (s->experts_used == s->experts)
		return false;
	uint32_t order[LAM_MAX_EXPERTS] = { 0 };
	lam_largest(logits, s->experts, order, s->experts_used + 1);
	float in = logits[order[s->experts_used - 1]], out = logits[order[s->experts_used]];
	if (lam_slot_of(r, node->inputs[0])->series.count)
		return in - out <= ((lam_bits_of(in) | lam_bits_of(out)) & 0x1fff ? 1e-5 : 0x1p-7);
	return in - out <=
	       0.1 * sqrt(lam_gap_of(logits, logits, s->experts).norms[0] / (double)s->experts);
}

/* A masked key still spreads its NaN in most engines, so it spoils the whole of its step. */
static void spread_through_attention(const lam_replay *r, const lam_node *node, uint8_t *states)
{
	const uint8_t *k = states_of(r, node->inputs[1]), *v = states_of(r, node->inputs[2]);
	uint8_t worst = LAM_ROW_SOUND;
	for (size_t row = 0, seen = 0; row < r->rows; row++) {
		for (; seen < r->rows && r->steps[seen] <= r->steps[row]; seen++)
			worst = LAM_MAX(worst, LAM_MAX(k[seen], v[seen]));
		states[row] = row < r->reach ? LAM_MAX(states[row], worst) : LAM_ROW_ABSENT;
	}
}

static void derive_states(const lam_replay *r, const lam_node *node, const float *x, size_t from,
			  uint8_t *states)
{
	for (size_t row = 0; row < r->rows; row++) {
		bool absent = row < from || (!node->inputs[0] && r->ids[row] < 0) ||
			      (node->op == &lam_op_positions &&
			       r->positions[row] >= node->settings->context);
		states[row] = absent ? LAM_ROW_ABSENT : LAM_ROW_SOUND;
		for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
			states[row] = LAM_MAX(states[row], states_of(r, node->inputs[i])[row]);
		if (node->op == &lam_op_route && x && states[row] == LAM_ROW_SOUND &&
		    nearly_ties(r, node, x + row * node->width))
			states[row] = LAM_ROW_TIED;
	}
	if (node->op == &lam_op_attention)
		spread_through_attention(r, node, states);
}

const float *lam_want(lam_replay *r, const lam_node *node, size_t from)
{
	lam_slot *s = lam_slot_of(r, node);
	if (s->want && s->from <= from)
		return s->want;
	if (!s->want) {
		s->want = lam_alloc(r->rows, node->width * sizeof(float));
		s->want_states = lam_alloc(r->rows, 1);
	}
	s->from = from;
	const float *in[LAM_MAX_INPUTS] = { 0 };
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		in[i] = lam_value(r, node->inputs[i], from);
	derive_states(r, node, in[0], from, s->want_states);
	if (memchr(s->want_states, LAM_ROW_SOUND, r->rows) ||
	    memchr(s->want_states, LAM_ROW_TIED, r->rows))
		lam_run_plain(r, node, in, from, s->want);
	return s->want;
}

void lam_forget(lam_replay *r, int keep)
{
	for (size_t i = 0; r->slots && i < r->model->count; i++) {
		lam_slot *s = &r->slots[i];
		if (r->model->nodes[i].layer == keep || (!s->got && !s->want && !s->trial))
			continue;
		void *owned[] = { s->got,   s->want,	   s->finite,
				  s->trial, s->got_states, s->want_states };
		for (size_t k = 0; k < LAM_COUNT(owned); k++)
			free(owned[k]);
		*s = (lam_slot){ s->series };
	}
}
