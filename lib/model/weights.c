/* weights.c: holding the tensors against what the ops expect, and making them ready for use. */
#include <pthread.h>

#include "base/machine.h"
#include "base/panels.h"
#include "model/ops.h"

bool lam_weight_fits(const lam_weight *w, lam_err *err)
{
	const lam_tensor *t = w->tensor;
	size_t shape[LAM_MAX_RANK] = { w->shape[w->transposed], w->shape[!w->transposed],
				       w->shape[2] };
	if (!t)
		return w->optional || w->borrowed || lam_fail(err, "tensor %s is missing", w->name);
	if (t->rank != w->rank || memcmp(t->shape, shape, (size_t)w->rank * sizeof *shape) != 0)
		return lam_fail(err, "tensor %s is %s, where the settings call for %s", w->name,
				lam_shape_text_of(t->shape, t->rank).text,
				lam_shape_text_of(shape, w->rank).text);
	return true;
}

static void check_weight(const lam_weight *w, lam_lines *faults)
{
	const lam_tensor *t = w->tensor;
	lam_err err;
	if (!lam_weight_fits(w, &err)) {
		lam_lines_add(faults, "%s", err.text);
	} else if (!t) {
		return;
	} else if (!t->type->decode || t->type->kind > LAM_FLOAT ||
		   t->type->bytes > 4 * t->type->block || (w->transposed && t->type->block > 1) ||
		   (t->panels && w->rank == 1)) {
		lam_lines_add(faults, "tensor %s has the type %s, which is not implemented",
			      w->name, t->type->name);
	} else if (w->halved && t->panels && w->shape[1] / 2 % LAM_PANEL_ROWS) {
		lam_lines_add(faults, "tensor %s is packed with both its halves in one panel",
			      w->name);
	} else if (!t->data && !t->source->faults) {
		lam_lines_add(faults, "tensor %s cannot be mapped", w->name);
	}
}

void lam_model_check(const lam_model *m, lam_lines *faults)
{
	const lam_source *source = m->source;
	bool *used = lam_alloc(source->count, sizeof *used);
	for (const lam_node *node = m->nodes; node < m->nodes + m->count; node++) {
		if (node->settings->rope.divisors)
			used[node->settings->rope.divisors - source->tensors] = true;
		for (size_t i = 0; i < node->weight_count; i++) {
			check_weight(&node->weights[i], faults);
			if (node->weights[i].tensor)
				used[node->weights[i].tensor - source->tensors] = true;
		}
	}
	/* Checkpoints carry masks, other heads and towers, which transformers passes over. A GGUF
	 * holds nothing that its architecture does not know. */
	for (size_t i = 0; source->gguf && i < source->count; i++)
		if (!used[i] && !m->idle[i])
			lam_lines_add(
				faults,
				"tensor %s has no place in this architecture as we implement it",
				source->tensors[i].name);
	free(used);
}

lam_weight *lam_next_weight(lam_weight_walk *walk)
{
	for (; walk->node < walk->end; walk->node++, walk->next = 0)
		while (walk->next < walk->node->weight_count) {
			lam_weight *w = &walk->node->weights[walk->next++];
			if (w->tensor)
				return w;
		}
	return NULL;
}

size_t lam_weights_size(const lam_model *m, size_t first, size_t end)
{
	size_t size = 0;
	lam_weight_walk all = lam_weights_of(m, first, end);
	for (const lam_weight *w; (w = lam_next_weight(&all));)
		size += all.node->op->row ? 0 : lam_tensor_size(w->tensor);
	return size;
}

static void load_weight(lam_model *m, lam_weight *w)
{
	const lam_tensor *t = w->tensor;
	if (w->rank > 1) {
		lam_layout layout = t->panels ? LAM_PANELS : w->transposed ? LAM_COLUMNS : LAM_ROWS;
		w->matrix = lam_matrix_of(t->type, t->data, w->shape[w->rank - 2],
					  w->shape[w->rank - 1], layout);
	} else if (!w->vector) {
		float *values = lam_arena_alloc(&m->arena, t->count, sizeof *values);
		t->type->decode(t->data, t->count / t->type->block, values);
		for (size_t i = 0; w->offset != 0 && i < t->count; i++)
			values[i] += w->offset;
		w->vector = values;
		if (m->sparing)
			lam_file_forget(t->file, t->data, lam_tensor_size(t));
	}
}

void lam_model_load(lam_model *m, size_t first, size_t end)
{
	/* A model that may have to be streamed is never read ahead. */
	bool roomy = !m->sparing && lam_weights_size(m, 0, m->count) < lam_usable_memory() / 2;
	lam_weight_walk all = lam_weights_of(m, first, end), ahead = all;
	for (const lam_weight *w; roomy && (w = lam_next_weight(&ahead));)
		if (w->rank > 1 && !ahead.node->op->row) /* a row op only looks rows up */
			lam_file_expect(w->tensor->file, w->tensor->data,
					lam_tensor_size(w->tensor));
	for (lam_weight *w; (w = lam_next_weight(&all));)
		load_weight(m, w);
}

void lam_weight_read_row(const lam_weight *w, size_t row, float *out)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* one row is mapped at a time */
	lam_matrix one = lam_matrix_rows(&w->matrix, row, 1);
	if (w->sparse)
		lam_file_request(one.data, lam_matrix_size(&one));
	if (w->passing)
		pthread_mutex_lock(&lock);
	lam_matrix_read(&w->matrix, row, out);
	if (w->passing) {
		lam_file_forget(w->tensor->file, one.data, lam_matrix_size(&one));
		pthread_mutex_unlock(&lock);
	}
}

void lam_node_let_go(const lam_node *node)
{
	for (size_t i = 0; i < node->weight_count; i++) {
		const lam_tensor *t = node->weights[i].tensor;
		if (node->weights[i].passing)
			lam_file_forget(t->file, t->data, lam_tensor_size(t));
	}
}
