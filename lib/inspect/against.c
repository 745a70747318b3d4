/* against.c: which tensors of two models belong together. The models' ops say so, whatever the
 * containers call them and however they fuse, stack or tie them. Where we know no architecture,
 * the tensors' names must. */
#include <math.h>

#include "base/pool.h"
#include "base/progress.h"
#include "inspect/inspect.h"
#include "inspect/match.h"
#include "model/mixture.h"

enum { MATCHES_PER_THREAD = 16 }; /* between two updates of the progress line */

typedef struct {
	json_t *verdict;
	lam_match *matches;
	size_t count, capacity;
} pairing;

static void pair(pairing *p, lam_operand got, lam_operand want)
{
	const lam_matrix *a = &got.matrix, *b = &want.matrix;
	if (a->rows != b->rows || a->cols != b->cols) {
		lam_verdict_add(p->verdict, "shape", got.tensor->name,
				"tensor %s is %zu by %zu, where the reference has %zu by %zu",
				got.tensor->name, a->rows, a->cols, b->rows, b->cols);
	} else if (a->rows && a->cols) {
		p->matches = lam_grow(p->matches, &p->capacity, p->count + 1, sizeof *p->matches);
		p->matches[p->count++] = (lam_match){ got, want };
	}
}

static bool can_read(pairing *p, const lam_tensor *t)
{
	if (!t->type->decode)
		lam_verdict_note(p->verdict, "tensor %s is not compared: Lamina cannot decode %s",
				 t->name, t->type->name);
	else if (!t->data)
		lam_verdict_note(p->verdict, "tensor %s is not compared: it cannot be mapped",
				 t->name);
	return t->type->decode && t->data;
}

static void only_in(pairing *p, const lam_tensor *got, const lam_tensor *want)
{
	if (got)
		lam_verdict_add(p->verdict, "extra", got->name, "tensor %s is not in the reference",
				got->name);
	else
		lam_verdict_add(p->verdict, "missing", want->name,
				"the reference's tensor %s is missing", want->name);
}

static lam_operand whole_tensor(const lam_tensor *t)
{
	size_t cols = t->rank && t->count ? t->shape[t->rank - 1] : 1;
	return (lam_operand){ t, lam_matrix_of(t->type, t->data, t->count / cols, cols, LAM_ROWS) };
}

static void pair_by_name(pairing *p, const lam_source *got, const lam_source *want)
{
	for (size_t i = 0; i < got->count; i++) {
		const lam_tensor *a = &got->tensors[i], *b = lam_source_find(want, a->name);
		if (!b)
			only_in(p, a, NULL);
		else if (a->panels || b->panels)
			lam_verdict_note(p->verdict, "tensor %s is not compared: it is packed",
					 a->name);
		else if (can_read(p, a) && can_read(p, b))
			pair(p, whole_tensor(a), whole_tensor(b));
	}
	for (size_t i = 0; i < want->count; i++)
		if (!lam_source_find(got, want->tensors[i].name))
			only_in(p, NULL, &want->tensors[i]);
}

static lam_operand operand_of(const lam_node *node, const lam_weight *w)
{
	lam_operand o = { w->tensor, w->matrix };
	if (w->rank == 1)
		o.matrix = lam_matrix_of(&lam_types[LAM_F32], w->vector, 1, w->shape[0], LAM_ROWS);
	if (strcmp(node->label, "q") == 0 || strcmp(node->label, "k") == 0) {
		o.head_size = node->settings->head_size;
		o.interleaved = node->settings->interleaved;
	}
	return o;
}

static void pair_experts(pairing *p, const lam_node *got, const lam_node *want)
{
	for (uint32_t id = 0; id < LAM_MIN(got->settings->experts, want->settings->experts); id++) {
		lam_expert a = lam_expert_of(got, id), b = lam_expert_of(want, id);
		for (size_t part = 0; part < LAM_EXPERT_PARTS; part++)
			pair(p,
			     (lam_operand){ lam_expert_weight(got, id, part)->tensor,
					    a.parts[part] },
			     (lam_operand){ lam_expert_weight(want, id, part)->tensor,
					    b.parts[part] });
	}
}

/* Of a table with a row for each token, the rows that both have. The settings tell of the rest. */
static void pair_operands(pairing *p, const char *role, lam_operand got, lam_operand want)
{
	if (strcmp(role, "token_embd.weight") == 0 || strcmp(role, "output.weight") == 0)
		got.matrix.rows = want.matrix.rows = LAM_MIN(got.matrix.rows, want.matrix.rows);
	pair(p, got, want);
}

static void pair_weights(pairing *p, const lam_node *got, const lam_node *want)
{
	for (size_t i = 0; i < LAM_MIN(got->weight_count, want->weight_count); i++) {
		const lam_weight *a = &got->weights[i], *b = &want->weights[i];
		if (!a->tensor != !b->tensor)
			only_in(p, a->tensor, b->tensor);
		else if (a->tensor && !(a->borrowed && b->borrowed))
			pair_operands(p, a->role, operand_of(got, a), operand_of(want, b));
	}
}

static bool load(pairing *p, lam_model *model, const lam_node *node)
{
	lam_err reported;
	for (size_t i = 0; i < node->weight_count; i++) {
		const lam_weight *w = &node->weights[i];
		if (!lam_weight_fits(w, &reported) || (w->tensor && !can_read(p, w->tensor)))
			return false;
	}
	lam_model_load(model, lam_node_index(model, node), lam_node_index(model, node) + 1);
	return true;
}

static const lam_node *counterpart(const lam_model *model, const lam_node *node)
{
	for (size_t i = lam_model_layer_start(model, node->layer);
	     i < model->count && model->nodes[i].layer == node->layer; i++)
		if (model->nodes[i].op == node->op &&
		    strcmp(model->nodes[i].label, node->label) == 0)
			return &model->nodes[i];
	return NULL;
}

static void pair_by_op(pairing *p, lam_model *got, lam_model *want)
{
	for (const lam_node *a = got->nodes; a < got->nodes + got->count; a++) {
		const lam_node *b = a->weight_count ? counterpart(want, a) : NULL;
		if (b && load(p, got, a) && load(p, want, b))
			(a->op == &lam_op_experts ? pair_experts : pair_weights)(p, a, b);
	}
}

static void run_match(void *matches, size_t i, int thread)
{
	(void)thread;
	lam_match_run((lam_match *)matches + i);
}

static void run_matches(const pairing *p, const char *path)
{
	lam_pool *pool = lam_pool_start(0);
	lam_progress progress = lam_progress_start(path, p->count);
	for (size_t done = 0, count; done < p->count; done += count) {
		count = LAM_MIN(p->count - done, (size_t)lam_pool_size(pool) * MATCHES_PER_THREAD);
		lam_pool_run(pool, count, run_match, p->matches + done);
		lam_progress_add(&progress, count);
	}
	lam_progress_end(&progress);
	lam_pool_stop(pool);
}

static double relative_error(const lam_match *m)
{
	double error = m->error == 0 ? 0 : sqrt(m->error / m->power);
	return isnan(error) ? INFINITY : error;
}

static int worst_first(const void *a, const void *b)
{
	const lam_match *x = a, *y = b;
	double first = x->got.tensor ? relative_error(x) : -1,
	       second = y->got.tensor ? relative_error(y) : -1;
	return first != second ? (first < second) - (first > second)
			       : (x->got.tensor > y->got.tensor) - (x->got.tensor < y->got.tensor);
}

/* A tensor of experts has many matches, and gets one finding and one error. */
static void report(const pairing *p, const lam_source *source)
{
	lam_match *sums = lam_alloc(source->count, sizeof *sums);
	for (size_t i = 0; i < p->count; i++) {
		const lam_match *m = &p->matches[i];
		const char *name = m->got.tensor->name, *other = m->want.tensor->name;
		lam_match *sum = &sums[m->got.tensor - source->tensors];
		if (m->cause && !sum->cause)
			lam_verdict_add(p->verdict, sum->cause = m->cause, name,
					"tensor %s%s%s: %s", name,
					strcmp(name, other) != 0 ? " against " : "",
					strcmp(name, other) != 0 ? other : "", m->detail);
		*sum = (lam_match){ m->got, m->want, sum->error + m->error, sum->power + m->power,
				    sum->cause };
	}
	qsort(sums, source->count, sizeof *sums, worst_first);
	json_t *tensors = json_array();
	for (const lam_match *m = sums; m < sums + source->count && m->got.tensor; m++)
		json_array_append_new(tensors,
				      json_pack("{sosssoso}", "name",
						lam_json_string(lam_str_of(m->got.tensor->name)),
						"type", m->got.tensor->type->name, "reference",
						lam_json_string(lam_str_of(m->want.tensor->name)),
						"error", lam_json_real(relative_error(m))));
	json_object_set_new(p->verdict, "tensors", tensors);
	free(sums);
}

/* A faulty reference would let faults of the subject pass. */
static bool is_whole(const lam_subject *reference, lam_err *err)
{
	json_t *own = lam_verdict_start(reference);
	lam_inspect_structure(reference, own);
	json_t *first = json_array_get(json_object_get(own, "findings"), 0);
	bool ok = !first || lam_fail(err, "%s: %s", reference->source->path,
				     json_string_value(json_object_get(first, "detail")));
	json_decref(own);
	return ok && lam_source_need_tensors(reference->source, err);
}

bool lam_inspect_against(const lam_subject *subject, const lam_subject *reference, json_t *verdict,
			 lam_err *err)
{
	bool by_op = subject->model && reference->model;
	if (!lam_source_need_tensors(subject->source, err) || !is_whole(reference, err))
		return false;
	if (!by_op && !subject->source->gguf != !reference->source->gguf)
		return lam_fail(err, "%s; so it can be compared only within its own container",
				(subject->model ? reference : subject)->undescribed.text);
	lam_inspect_settings(subject, reference, verdict);
	pairing p = { verdict };
	if (by_op)
		pair_by_op(&p, subject->model, reference->model);
	else
		pair_by_name(&p, subject->source, reference->source);
	run_matches(&p, subject->source->path);
	report(&p, subject->source);
	free(p.matches);
	return true;
}
