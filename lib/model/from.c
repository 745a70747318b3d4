#include "model/from.h"

#include <math.h>

#include "formats/dump.h"

typedef struct {
	size_t step, rows;
	const lam_tensor *tensor;
} piece;

/* One label of one layer, through all the steps. */
typedef struct lam_track {
	piece *pieces;
	size_t count, rows;
} track;

static int by_step(const void *a, const void *b)
{
	size_t x = ((const piece *)a)->step, y = ((const piece *)b)->step;
	return (x > y) - (x < y);
}

static track gather(lam_from *f, int layer, const char *label)
{
	track t = { lam_arena_alloc(&f->arena, f->dump->count, sizeof *t.pieces) };
	for (size_t i = 0; i < f->dump->count; i++) {
		const lam_tensor *x = &f->dump->tensors[i];
		lam_dump_name name;
		if (lam_dump_name_parse(x->name, &name) && name.layer == layer &&
		    strcmp(name.label, label) == 0)
			t.pieces[t.count++] = (piece){ name.step, 0, x };
	}
	qsort(t.pieces, t.count, sizeof *t.pieces, by_step);
	return t;
}

/* Counts the rows, which must follow one another from position 0. A width of 1 takes any shape. */
static bool measure(const lam_from *f, track *t, size_t width, lam_err *err)
{
	for (piece *p = t->pieces; p < t->pieces + t->count; p++) {
		const lam_tensor *x = p->tensor;
		size_t last = x->rank ? x->shape[x->rank - 1] : 1;
		if (width > 1 && last != width)
			return lam_fail(err, "%s: %s is %zu wide, where the model's is %zu",
					f->dump->path, x->name, last, width);
		if (p->step != t->rows)
			return lam_fail(
				err, "%s: %s starts at position %zu, but %zu rows come before it",
				f->dump->path, x->name, p->step, t->rows);
		t->rows += p->rows = x->count / width;
	}
	return true;
}

static bool read_rows(const track *t, size_t first, size_t end, size_t width, float *out,
		      lam_err *err)
{
	for (const piece *p = t->pieces; p < t->pieces + t->count; p++) {
		size_t a = LAM_MAX(first, p->step), b = LAM_MIN(end, p->step + p->rows);
		if (a < b && !lam_tensor_read_f32(p->tensor, (a - p->step) * width, (b - a) * width,
						  out + (a - first) * width, err))
			return false;
	}
	return true;
}

static bool take_dumped_ids(lam_from *f, size_t vocabulary, lam_err *err)
{
	track t = gather(f, 0, "tokens");
	if (!measure(f, &t, 1, err))
		return false;
	if (!t.rows)
		return lam_fail(err, "%s: has no tokens; --tokens FILE gives them", f->dump->path);
	if (t.rows > LAM_MAX_IDS)
		return lam_fail(err, "%s: has more than the limit of %d ids", f->dump->path,
				LAM_MAX_IDS);
	float *values = lam_arena_alloc(&f->arena, t.rows, sizeof *values);
	int32_t *ids = lam_arena_alloc(&f->arena, t.rows, sizeof *ids);
	if (!read_rows(&t, 0, t.rows, 1, values, err))
		return false;
	for (size_t i = 0; i < t.rows; i++) {
		float id = values[i];
		if (!(id >= 0 && id < (double)vocabulary && id == floorf(id)))
			return lam_fail(err,
					"%s: token %zu is %g, which is no id of the model's %zu",
					f->dump->path, i, id, vocabulary);
		ids[i] = (int32_t)id;
	}
	f->line = (lam_ids_line){ .ids = ids, .count = t.rows };
	return true;
}

static bool take_track(lam_from *f, const lam_stage *s, size_t n, lam_err *err)
{
	const lam_node *node = &s->model->nodes[n], *input = &s->model->nodes[s->plan.first];
	const lam_node *named = node == input->inputs[0] ? input : node;
	track *t = &f->tracks[n];
	*t = gather(f, named->layer, named->label);
	if (!t->count && node->dumped) /* the stage before has dumped it as its output */
		*t = gather(f, node->layer, node->label);
	if (!t->count)
		return lam_fail(err, "%s: has no %s of layer %d", f->dump->path, named->label,
				named->layer);
	return measure(f, t, node->width, err) &&
	       (t->rows == f->line.count ||
		lam_fail(err, "%s: has %zu rows of layer %d's %s, for %zu tokens", f->dump->path,
			 t->rows, named->layer, named->label, f->line.count));
}

bool lam_from_open(lam_from *f, const lam_stage *s, const char *path, const char *tokens,
		   lam_err *err)
{
	size_t vocabulary = s->model->settings->vocabulary;
	*f = (lam_from){ lam_source_open(path, err) };
	if (!f->dump || !(tokens ? lam_ids_read_file(tokens, vocabulary, &f->line, &f->arena, err)
				 : take_dumped_ids(f, vocabulary, err)))
		return false;
	f->tracks = lam_arena_alloc(&f->arena, s->plan.first, sizeof *f->tracks);
	for (size_t n = 0; n < s->plan.first; n++)
		if (lam_plan_crosses(&s->plan, n, s->plan.first) && !take_track(f, s, n, err))
			return false;
	return true;
}

void lam_from_close(lam_from *f)
{
	lam_source_close(f->dump);
	lam_arena_free(&f->arena);
}

bool lam_from_read(const lam_from *f, const lam_stage *s, const lam_step *step, lam_err *err)
{
	for (size_t n = 0; n < s->plan.first; n++) {
		const lam_node *node = &s->model->nodes[n];
		if (f->tracks[n].count &&
		    !read_rows(&f->tracks[n], step->position, step->position + step->tokens,
			       node->width, lam_stage_rows(s, node, step, step->tokens), err))
			return false;
	}
	return true;
}
