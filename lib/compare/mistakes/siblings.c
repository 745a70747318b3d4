#include "compare/mistakes/siblings.h"

#include <assert.h>
#include <math.h>

enum { SAMPLE_ROWS = 16 };

/* What a projection multiplies, behind the ops that only move its channels; or NULL. */
static const lam_node *projected(const lam_node *node)
{
	while (node->inputs[0] && (node->op == &lam_op_slice || node->op == &lam_op_unpair))
		node = node->inputs[0];
	return node->op == &lam_op_linear ? node->inputs[0] : NULL;
}

lam_siblings lam_siblings_of(const lam_replay *r, const lam_node *node)
{
	lam_siblings s = { 0 };
	const lam_node *end = r->model->nodes + lam_model_layer_start(r->model, node->layer + 1);
	for (const lam_node *other = r->model->nodes + lam_model_layer_start(r->model, node->layer);
	     other < end && s.count < LAM_MAX_SIBLINGS; other++)
		if (other == node ||
		    (other->dumped && projected(node) && projected(other) == projected(node) &&
		     (other > node || s.count + 1 < LAM_MAX_SIBLINGS))) {
			s.own = other == node ? s.width : s.own;
			s.nodes[s.count++] = other;
			s.width += other->width;
		}
	return s;
}

/* One row of them all, side by side. */
static void join_row(lam_replay *r, const lam_siblings *s, size_t from, size_t row, float *out)
{
	for (size_t i = 0; i < s->count; out += s->nodes[i++]->width)
		memcpy(out, lam_want(r, s->nodes[i], from) + row * s->nodes[i]->width,
		       s->nodes[i]->width * sizeof *out);
}

void lam_gather(lam_run *run, const lam_edit *edit)
{
	lam_siblings s = lam_siblings_of(run->replay, run->original);
	size_t width = run->node.width;
	assert(s.width >= width); /* a node is among its siblings */
	float *all = lam_arena_alloc(&run->scratch, s.width, sizeof *all);
	for (size_t row = run->from; row < run->to; row++) {
		float *out = run->out + row * width;
		join_row(run->replay, &s, run->from, row, all);
		memcpy(all + s.own, out, width * sizeof *out);
		for (size_t i = 0; i < width; i++)
			out[i] = all[(size_t)edit->table[i] % s.width];
	}
}

static size_t nearest_column(const float *columns, size_t count, const float *column, size_t rows,
			     float *distance)
{
	size_t nearest = 0;
	*distance = INFINITY;
	for (size_t i = 0; i < count; i++, columns += SAMPLE_ROWS) {
		float sum = 0;
		for (size_t row = 0; row < rows && sum < *distance; row++)
			sum += (columns[row] - column[row]) * (columns[row] - column[row]);
		if (sum < *distance) {
			*distance = sum;
			nearest = i;
		}
	}
	return nearest;
}

const float *lam_match_columns(const lam_case *c, const lam_siblings *s)
{
	lam_replay *r = c->replay;
	size_t width = c->node->width, rows = 0, picked[SAMPLE_ROWS], lost = 0;
	float *columns = lam_alloc(s->width, (SAMPLE_ROWS + 1) * sizeof *columns);
	float *joined = columns + s->width * SAMPLE_ROWS, *table = lam_case_table(c, width);
	for (size_t row = c->first_bad; row < r->rows && rows < SAMPLE_ROWS; row++) {
		if (!lam_case_judges(c, row))
			continue;
		join_row(r, s, c->check->span.from, row, joined);
		for (size_t i = 0; i < s->width; i++)
			columns[i * SAMPLE_ROWS + rows] = joined[i];
		picked[rows++] = row;
	}
	for (size_t i = 0; table && i < width; i++) {
		float column[SAMPLE_ROWS], norm = 0, distance;
		for (size_t k = 0; k < rows; k++) {
			column[k] = c->got[picked[k] * width + i];
			norm += column[k] * column[k];
		}
		table[i] = (float)nearest_column(columns, s->width, column, rows, &distance);
		lost += distance > 0.01f * norm;
		if (rows < 4 || lost > 8 + i / 4)
			table = NULL;
	}
	free(columns);
	return table;
}
