/* rows.c: which values of a tensor belong to which token.
 *
 * A shape alone does not say: [1, 4, 64] is four tokens, or one token's four heads. So each step's
 * length is read from its plainest tensor, and the others are fitted to that. */
#include "compare/trace.h"

typedef struct {
	int rank;
	const size_t *extents;
} shape;

static shape without_batch(const lam_tensor *tensor)
{
	bool batch = tensor->rank > 2 && tensor->shape[0] == 1;
	return (shape){ tensor->rank - batch, tensor->shape + batch };
}

static bool is_tokens(const lam_checkpoint *c)
{
	return strcmp(c->label.name, "tokens") == 0;
}

/* `tokens` is the step's length, or 0 while that is unknown. */
static void find_rows(lam_checkpoint *c, size_t tokens)
{
	shape s = without_batch(c->tensor);
	c->heads = 1;
	c->rows = s.rank > 1 ? s.extents[0] : 1;
	if (is_tokens(c)) {
		c->rows = c->tensor->count;
	} else if (s.rank == 3 &&
		   (c->label.axes || (tokens && c->rows != tokens && s.extents[1] == tokens))) {
		c->heads = LAM_MAX(s.extents[0], 1);
		c->rows = s.extents[1];
	} else if (tokens == 1 && c->tensor->rank == 3 && s.rank == 2 &&
		   (lam_label_side(c->label.name) || *c->label.name == 'v' ||
		    strcmp(c->label.name, "attn_mix") == 0)) {
		c->rows = 1;
	}
	c->rows = c->tensor->count ? c->rows : 0;
	c->width = c->rows ? c->tensor->count / c->rows : 0;
}

static bool may_be_partial(const lam_checkpoint *c, int last_layer)
{
	return c->layer >= last_layer && !is_tokens(c) && strcmp(c->label.name, "input") != 0;
}

/* Lower is a better witness to its step's length. */
static int doubt(const lam_checkpoint *c, int last_layer)
{
	return 8 * (c->label.axes == LAM_AXES_CACHE) + 4 * may_be_partial(c, last_layer) +
	       2 * !c->label.known + (without_batch(c->tensor).rank != 2 && !is_tokens(c));
}

static int by_witness(const void *left, const void *right, void *last_layer)
{
	const lam_checkpoint *a = *(void *const *)left, *b = *(void *const *)right;
	if (a->step != b->step)
		return (a->step > b->step) - (a->step < b->step);
	int order = doubt(a, *(int *)last_layer) - doubt(b, *(int *)last_layer);
	return order ? order : lam_label_order(a->layer, &a->label, b->layer, &b->label);
}

/* The step that holds a position, or NULL. */
static const lam_trace_step *step_at(const lam_trace_step *steps, size_t count, size_t position)
{
	size_t after = 0;
	for (size_t high = count; after < high;) {
		size_t middle = (after + high) / 2;
		if (steps[middle].position <= position)
			after = middle + 1;
		else
			high = middle;
	}
	bool inside = after && position - steps[after - 1].position < steps[after - 1].tokens;
	return inside ? &steps[after - 1] : NULL;
}

static void place(lam_checkpoint *c, size_t tokens, size_t next_step, int last_layer)
{
	find_rows(c, tokens);
	c->tokens = tokens;
	if (c->label.axes == LAM_AXES_CACHE && c->rows > tokens && c->rows - tokens <= c->step) {
		c->past = c->rows - tokens;
		c->rows = tokens;
	}
	bool partial = c->rows && c->rows < tokens && may_be_partial(c, last_layer);
	c->irregular = !c->width || (c->rows != tokens && !partial);
	c->position = c->step + (partial ? tokens - c->rows : 0);
	c->end = c->irregular ? c->position
			      : LAM_MAX(c->position, LAM_MIN(c->step + tokens, next_step));
}

void lam_trace_lay_out(lam_trace *trace, int last_layer, const lam_trace_step *like, size_t count)
{
	lam_checkpoint **sorted = lam_alloc(trace->count, sizeof(lam_checkpoint *));
	for (size_t i = 0; i < trace->count; i++)
		sorted[i] = &trace->items[i];
	qsort_r(sorted, trace->count, sizeof(lam_checkpoint *), by_witness, &last_layer);

	trace->steps = lam_resize(trace->steps, trace->count, sizeof *trace->steps);
	trace->step_count = 0;
	for (size_t i = 0, end = 0; i < trace->count; i = end) {
		lam_checkpoint *witness = sorted[i];
		while (end < trace->count && sorted[end]->step == witness->step)
			end++;
		size_t next = end < trace->count ? sorted[end]->step : SIZE_MAX;
		find_rows(witness, 0);
		size_t tokens = witness->rows;
		const lam_trace_step *other = step_at(like, count, witness->step);
		/* With a single layer, its being the last is too weak an excuse. */
		if (other && witness->layer && may_be_partial(witness, last_layer))
			tokens = LAM_MAX(tokens, LAM_MIN(other->position + other->tokens, next) -
							 witness->step);
		trace->steps[trace->step_count++] = (lam_trace_step){ witness->step, tokens };
		for (size_t k = i; k < end; k++)
			place(sorted[k], tokens, next, last_layer);
	}
	free(sorted);
}

lam_window lam_window_at(const lam_checkpoint *c, size_t position)
{
	return (lam_window){ c, c->past + position - c->position, 0, c->width / c->heads };
}

/* Reading past the mapping keeps a large file out of our resident memory, and is no slower. */
static bool read_values(const lam_tensor *t, size_t first, size_t count, float *out, lam_err *err)
{
	if (!t->data || !t->file || t->panels || t->type != &lam_types[LAM_F32])
		return lam_tensor_read_f32(t, first, count, out, err);
	return lam_read_at(t->file->fd, t->file->path, out, count * sizeof *out,
			   t->offset + first * sizeof *out, err);
}

bool lam_window_read(const lam_window *w, size_t row, size_t rows, size_t first, size_t count,
		     float *out, lam_err *err)
{
	const lam_checkpoint *c = w->of;
	size_t dim = c->width / c->heads, stored = c->past + c->rows;
	if (c->heads == 1 && w->cols == dim)
		return read_values(c->tensor, (w->row + row) * dim + first, rows * count, out, err);

	float *run = lam_resize(NULL, rows * LAM_MIN(count, w->cols), sizeof *run);
	bool ok = true;
	for (size_t done = 0, n; ok && done < count; done += n) {
		size_t head = (first + done) / w->cols, col = (first + done) % w->cols;
		size_t at = (head * stored + w->row + row) * dim + w->col + col;
		n = LAM_MIN(count - done, w->cols - col);
		size_t together = n == dim ? rows : 1;
		for (size_t r = 0; ok && r < rows; r += together)
			ok = read_values(c->tensor, at + r * dim, together * n, run + r * n, err);
		for (size_t r = 0; ok && r < rows; r++)
			memcpy(out + r * count + done, run + r * n, n * sizeof *out);
	}
	free(run);
	return ok;
}
