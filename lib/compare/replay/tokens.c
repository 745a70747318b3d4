#include "compare/replay/tokens.h"

#include <math.h>

static size_t first_difference(const int32_t *a, const int32_t *b, size_t count)
{
	size_t i = 0;
	while (i < count && (a[i] == b[i] || a[i] < 0 || b[i] < 0))
		i++;
	return i;
}

const char *lam_describe_ids(lam_replay *r, const int32_t *theirs, const int32_t *right,
			     const char *source)
{
	size_t row = first_difference(theirs, right, r->rows), rest = r->rows - row - 1;
	if (row == r->rows)
		return NULL;
	lam_arena *arena = &r->report->arena;
	if (rest && first_difference(theirs + row, right + row + 1, rest) == rest)
		return lam_arena_format(arena,
					"lacks the token %d that %s have at position %zu%s; the "
					"rest agree after a shift",
					right[row], source, r->positions[row],
					row ? "" : ", such as BOS");
	if (rest && first_difference(theirs + row + 1, right + row, rest) == rest)
		return lam_arena_format(
			arena,
			"has a token %d at position %zu that %s lack; the rest agree after a shift",
			theirs[row], r->positions[row], source);
	return lam_arena_format(arena, "has token %d at position %zu, where %s have %d",
				theirs[row], r->positions[row], source, right[row]);
}

const char *lam_take_ids(lam_replay *r, const int32_t *given, size_t count, lam_cell *cell)
{
	int32_t *right = lam_arena_alloc(&r->arena, r->rows + 1, sizeof *right);
	r->ids = lam_arena_alloc(&r->arena, r->rows + 1, sizeof *r->ids);
	for (size_t row = 0; row < r->rows; row++)
		r->ids[row] = right[row] =
			r->positions[row] < count ? given[r->positions[row]] : -1;

	const char *fault = NULL;
	lam_series series = lam_trace_find(r->trace, 0, "tokens");
	for (const lam_checkpoint *c = series.items; c < series.items + series.count; c++) {
		size_t row = lam_row_at(r, c->position), rows = c->end - c->position;
		float *values = lam_alloc(rows + 1, sizeof *values);
		r->failed = r->failed || !lam_tensor_read_f32(c->tensor, 0, rows, values, r->err);
		cell->label = c->label;
		for (const float *id = values; id < values + rows; id++, row++) {
			bool valid = *id >= 0 && *id < (float)r->model->settings->vocabulary &&
				     *id == rintf(*id);
			r->ids[row] = valid ? (int32_t)*id : -1;
			if (!valid && !fault)
				fault = lam_arena_format(&r->report->arena,
							 "the model has no token %g", *id);
			bool bad = !valid || (right[row] >= 0 && r->ids[row] != right[row]);
			lam_cell_add_row(cell, (lam_row_mark){ c->step, r->positions[row], bad },
					 bad);
		}
		free(values);
	}
	return fault ? fault : lam_describe_ids(r, r->ids, right, "the given tokens");
}
