/* pairs.c: lines up two dumps by layer, label and position. */
#include "compare/pairs.h"

#include <math.h>

enum { PAIR_VALUES = 1 << 22 };

typedef struct {
	const lam_trace *traces;
	lam_report *report;
	lam_pairs pairs;
	size_t *compared[2]; /* for each checkpoint: its rows that have a partner */
} pairing;

static void count_rows(pairing *p, const lam_checkpoint *c[2], size_t rows)
{
	for (int side = 0; side < 2; side++)
		p->compared[side][c[side] - p->traces[side].items] += rows;
}

static void add_mismatch(pairing *p, const lam_checkpoint *c[2], size_t position)
{
	lam_report *report = p->report;
	lam_cell *cell = &report->cells[report->cell_count];
	lam_row_mark row = { LAM_MAX(c[0]->step, c[1]->step), position, INFINITY };
	lam_cell part = { .standing = LAM_MISSHAPEN, .first = row, .worst = row };
	if (!cell->shapes)
		part.shapes = lam_arena_format(
			&report->arena, "%s against %s",
			lam_shape_text_of(c[0]->tensor->shape, c[0]->tensor->rank).text,
			lam_shape_text_of(c[1]->tensor->shape, c[1]->tensor->rank).text);
	lam_cell_add(cell, &part);
	report->misshapen++;
	count_rows(p, c, LAM_MAX(c[0]->rows, c[1]->rows) + 1);
}

/* Scores have a column for each position so far, of which a longer step has more. */
static bool share_columns(lam_window w[2])
{
	const lam_checkpoint *a = w[0].of, *b = w[1].of;
	if (a->label.axes != LAM_AXES_SCORES || a->heads != b->heads ||
	    (a->step == b->step && a->tokens == b->tokens))
		return a->width == b->width;
	size_t ends[2] = { a->step + a->tokens, b->step + b->tokens };
	size_t end = LAM_MIN(ends[0], ends[1]), cols = SIZE_MAX;
	for (int side = 0; side < 2; side++) {
		if (w[side].cols <= ends[side] - end)
			return false;
		cols = LAM_MIN(cols, w[side].cols - (ends[side] - end));
	}
	for (int side = 0; side < 2; side++) {
		w[side].col = w[side].cols - (ends[side] - end) - cols;
		w[side].cols = cols;
	}
	return true;
}

static bool add_rows(pairing *p, const lam_checkpoint *c[2], size_t from, size_t to)
{
	lam_pair pair = { { lam_window_at(c[0], from), lam_window_at(c[1], from) },
			  LAM_MAX(c[0]->step, c[1]->step),
			  from,
			  .cell = p->report->cell_count };
	if (!share_columns(pair.sides)) {
		add_mismatch(p, c, from);
		return false;
	}
	count_rows(p, c, LAM_MAX(to - from, 1));
	pair.width = pair.sides[0].cols * c[0]->heads;
	for (; pair.width && pair.position < to; pair.position += pair.rows) {
		pair.rows = LAM_MIN(to - pair.position, lam_ceil_div(PAIR_VALUES, pair.width));
		lam_pairs *pairs = &p->pairs;
		pairs->items =
			lam_grow(pairs->items, &pairs->capacity, pairs->count + 1, sizeof pair);
		pairs->items[pairs->count++] = pair;
		pair.sides[0].row += pair.rows;
		pair.sides[1].row += pair.rows;
	}
	return true;
}

/* Fewer tokens are another shape, unless further steps make up for them. */
static bool stops_short(const pairing *p, const lam_checkpoint *c[2])
{
	int side = c[1]->tokens < c[0]->tokens;
	const lam_trace *trace = &p->traces[side];
	return c[0]->tokens != c[1]->tokens && trace->step_count == 1;
}

/* Two checkpoints of one step are compared whole: with a cache's past, and with undone rows. */
static void pair_whole(pairing *p, const lam_checkpoint *c[2])
{
	size_t from = LAM_MAX(c[0]->position, c[1]->position);
	size_t ends[2] = { c[0]->position + c[0]->rows, c[1]->position + c[1]->rows };
	bool irregular = c[0]->irregular || c[1]->irregular;
	if (ends[0] == ends[1] && c[0]->past == c[1]->past &&
	    (!irregular || c[0]->rows == c[1]->rows)) {
		p->report->matched += add_rows(p, c, from - c[0]->past, ends[0]);
	} else if (strcmp(c[0]->label.name, "tokens") == 0) { /* to find the first that differs */
		if (add_rows(p, c, from, LAM_MIN(ends[0], ends[1])))
			add_mismatch(p, c, LAM_MIN(ends[0], ends[1]));
	} else {
		add_mismatch(p, c, from);
	}
}

static void pair_series(pairing *p, const lam_series s[2])
{
	for (size_t i = 0, k = 0; i < s[0].count && k < s[1].count;) {
		const lam_checkpoint *c[2] = { &s[0].items[i], &s[1].items[k] };
		if (c[0]->step == c[1]->step && (c[0]->tokens == c[1]->tokens || c[0]->irregular ||
						 c[1]->irregular || stops_short(p, c))) {
			pair_whole(p, c);
			i++, k++;
			continue;
		}
		size_t from = LAM_MAX(c[0]->position, c[1]->position);
		size_t to = LAM_MIN(c[0]->end, c[1]->end);
		if (from < to)
			p->report->matched += add_rows(p, c, from, to);
		if (c[0]->end < c[1]->end || (c[0]->end == c[1]->end && c[0]->step < c[1]->step))
			i++;
		else
			k++;
	}
}

static void add_cell(pairing *p, const lam_series s[2])
{
	lam_report *report = p->report;
	const lam_checkpoint *a = s[0].items, *b = s[1].items;
	report->cells[report->cell_count] =
		(lam_cell){ a->layer, a->label.rank >= b->label.rank ? a->label : b->label,
			    .limit = strcmp(a->label.name, "tokens") ? report->threshold : 0 };
	size_t before = report->matched + report->misshapen;
	pair_series(p, s);
	report->cell_count += report->matched + report->misshapen > before;
}

lam_pairs lam_pairs_of(const lam_trace traces[2], lam_report *report)
{
	pairing p = { traces, report };
	report->cells = lam_alloc(traces[0].count + 1, sizeof *report->cells);
	for (int side = 0; side < 2; side++)
		p.compared[side] = lam_alloc(traces[side].count, sizeof(size_t));

	for (size_t i = 0, k = 0; i < traces[0].count && k < traces[1].count;) {
		int order = lam_checkpoint_order(&traces[0].items[i], &traces[1].items[k]);
		if (order) {
			*(order < 0 ? &i : &k) += 1;
			continue;
		}
		lam_series s[2] = { lam_trace_series(traces, i), lam_trace_series(traces + 1, k) };
		add_cell(&p, s);
		i += s[0].count;
		k += s[1].count;
	}

	for (int side = 0; side < 2; side++) {
		for (size_t i = 0; i < traces[side].count; i++) {
			size_t rows = traces[side].items[i].rows, compared = p.compared[side][i];
			report->only_in[side] += !compared;
			report->rows_not_compared +=
				compared && compared < rows ? rows - compared : 0;
		}
		free(p.compared[side]);
	}
	return p.pairs;
}

bool lam_pair_read(const lam_pair *pair, size_t row, size_t rows, size_t first, size_t count,
		   float *out[2], lam_err *err)
{
	for (int side = 0; side < 2; side++)
		if (!lam_window_read(&pair->sides[side], row, rows, first, count, out[side], err))
			return false;
	if (pair->dim && count == pair->width)
		lam_interleave(out[pair->interleaved], rows * count, pair->dim, true);
	return true;
}
