#include "model/stage.h"

#include <stdatomic.h>

#include "model/lookahead.h"
#include "model/mixture.h"

/* In tokens. A longer step reads nearly every expert anyway, so it gains nothing
 * by a preference. */
enum { ROW_CHUNK = 4, SHORT_STEP = 8 };

void lam_stage_start(lam_stage *s)
{
	lam_model *m = s->model;
	lam_plan *plan = &s->plan;
	plan->first = s->embedded ? lam_node_index(m, lam_model_find(m, s->first, "input"))
				  : lam_model_layer_start(m, s->first);
	plan->by_layer = s->by_layer;
	plan->end = lam_stage_has_head(s) ? m->count : lam_model_layer_start(m, s->end);
	plan->places = lam_arena_alloc(&s->arena, m->count, sizeof *plan->places);
	for (size_t n = plan->first; s->watcher.wants && n < plan->end; n++)
		plan->places[n].watched = s->watcher.wants(s->watcher.context, &m->nodes[n]);
	lam_plan_make(plan, m, &s->arena);
	lam_model_load(m, plan->first, plan->end);

	s->slots = lam_arena_alloc(&s->arena, plan->slot_count, sizeof *s->slots);
	s->stores = lam_arena_alloc(&s->arena, plan->store_count, sizeof *s->stores);
	for (size_t n = plan->first; n < plan->end; n++)
		if (plan->places[n].stores) {
			lam_kv *kv = &s->stores[plan->places[n].store];
			*kv = lam_attention_store(&m->nodes[n], s->compute->exact);
			s->page_size += lam_kv_page_size(kv);
		}
}

void lam_stage_trim(lam_stage *s)
{
	for (size_t i = 0; i < s->plan.slot_count; i++)
		lam_pages_free(&s->slots[i]);
	lam_compute_trim(s->compute);
}

typedef struct {
	const lam_file *file;
	size_t size; /* of each part */
} file_parts;

static void forget_part(void *context, size_t part, int thread)
{
	(void)thread;
	const file_parts *p = context;
	size_t at = part * p->size;
	lam_file_forget(p->file, p->file->data + at, LAM_MIN(p->size, p->file->size - at));
}

void lam_stage_unmap(const lam_stage *s)
{
	const lam_source *source = s->model->source;
	for (size_t i = 0; i < source->file_count; i++) {
		file_parts parts = { source->files[i], 8 * (size_t)LAM_MAP_GRAIN };
		lam_pool_run(s->compute->pool, lam_ceil_div(parts.file->size, parts.size),
			     forget_part, &parts);
	}
}

void lam_stage_stop(lam_stage *s)
{
	lam_stage_trim(s);
	lam_pages_free(&s->memory);
	lam_arena_free(&s->arena);
	free(s->ids);
}

static const lam_placement *place_of(const lam_stage *s, const lam_node *node)
{
	return &s->plan.places[lam_node_index(s->model, node)];
}

size_t lam_stage_row_count(const lam_stage *s, const lam_node *node, const lam_step *step)
{
	return place_of(s, node)->whole ? step->tokens : step->wanted;
}

float *lam_stage_rows(const lam_stage *s, const lam_node *node, const lam_step *step, size_t count)
{
	return (float *)s->slots[place_of(s, node)->slot].data +
	       (lam_stage_row_count(s, node, step) - count) * node->width;
}

void lam_stage_prepare(lam_stage *s, const lam_step *step)
{
	s->length = step->position + step->tokens;
	s->ids = lam_grow(s->ids, &s->capacity, s->length, sizeof *s->ids);
	memmove(s->ids + step->position, step->ids, step->tokens * sizeof *s->ids);

	for (size_t i = 0; i < s->plan.slot_count; i++) {
		const lam_node *holder = s->plan.slots[i];
		lam_pages_reserve(&s->slots[i], lam_stage_row_count(s, holder, step) *
							holder->width * sizeof(float));
	}
	uint8_t *pages =
		lam_pages_reserve(&s->memory, lam_ceil_div(s->length, LAM_PAGE) * s->page_size);
	for (lam_kv *kv = s->stores; kv < s->stores + s->plan.store_count; kv++) {
		kv->pages = pages;
		kv->page_stride = s->page_size;
		pages += lam_kv_page_size(kv);
	}
}

/* A phase in progress. */
typedef struct {
	const lam_step *step;
	const lam_node *nodes;
	size_t count;
	lam_call calls[LAM_MAX_PHASE];
	_Atomic(const lam_node *) *bad; /* the first hidden state that was not finite */
} work;

static lam_call call_for(const lam_stage *s, const lam_node *node, const lam_step *step)
{
	size_t rows = lam_stage_row_count(s, node, step), skipped = step->tokens - rows;
	lam_call call = { s->compute,
			  step->position + skipped,
			  rows,
			  step->ids + skipped,
			  .out = lam_stage_rows(s, node, step, rows),
			  .store = s->store,
			  .preference = step->tokens <= SHORT_STEP ? s->preference : 0 };
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		call.in[i] = lam_stage_rows(s, node->inputs[i], step, rows);
	return call;
}

static void row_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const work *w = context;
	for (size_t t = chunk * ROW_CHUNK; t < LAM_MIN((chunk + 1) * ROW_CHUNK, w->step->tokens);
	     t++)
		for (size_t i = 0; i < w->count; i++) {
			const lam_node *node = &w->nodes[i], *none = NULL;
			const lam_call *call = &w->calls[i];
			if (t + call->tokens < w->step->tokens)
				continue;
			size_t row = t + call->tokens - w->step->tokens;
			lam_node_run_row(node, call, row);
			if (strcmp(node->label, "output") == 0 &&
			    !call->compute->kernels->row->all_finite(call->out + row * node->width,
								     node->width))
				atomic_compare_exchange_strong(w->bad, &none, node);
		}
}

static void multiply(const work *w, bool gated)
{
	lam_product products[LAM_MAX_PHASE];
	size_t count = gated ? 1 : w->count;
	for (size_t i = 0; i < count; i++)
		products[i] = lam_linear_product(&w->nodes[i + gated], &w->calls[i + gated]);
	if (gated) {
		products->gate = &w->nodes[0].weights[0].matrix;
		products->activation = w->nodes[2].settings->activation;
		products->y = w->calls[2].out;
	}
	lam_multiply(w->calls->compute, products, count);
}

static bool run_one(const lam_stage *s, work *w, lam_err *err)
{
	const lam_node *node = w->nodes;
	const lam_step *step = w->step;
	if (node->op == &lam_op_attention)
		w->calls->kv = &s->stores[place_of(s, node)->store];
	if (place_of(s, node)->stores)
		lam_kv_store(s->compute, w->calls->kv, step->position, step->tokens,
			     lam_stage_rows(s, node->inputs[1], step, step->tokens),
			     lam_stage_rows(s, node->inputs[2], step, step->tokens));
	if (s->guesses && node->op == &lam_op_experts && !lam_look_ahead(s, node, step, err))
		return false;
	return !w->calls->tokens || node->op->batch(node, w->calls, err);
}

static bool run_phase(const lam_stage *s, const lam_phase *phase, work *w, lam_err *err)
{
	w->nodes = s->model->nodes + phase->first;
	w->count = phase->end - phase->first;
	for (size_t i = 0; i < w->count; i++)
		w->calls[i] = call_for(s, &w->nodes[i], w->step);

	if (phase->kind == LAM_ROW_OPS)
		lam_pool_run(s->compute->pool, lam_ceil_div(w->step->tokens, ROW_CHUNK), row_chunk,
			     w);
	else if (phase->kind != LAM_ONE_OP)
		multiply(w, phase->kind == LAM_GATED_PRODUCT);
	else if (!run_one(s, w, err))
		return false;

	for (size_t i = 0; phase->kind != LAM_ROW_OPS && i < w->count; i++)
		lam_node_let_go(&w->nodes[i]);
	for (size_t i = 0; i < w->count; i++)
		if (place_of(s, &w->nodes[i])->watched &&
		    !s->watcher.see(s->watcher.context, &w->nodes[i], w->step, w->calls[i].out,
				    err))
			return false;
	return true;
}

/* The head counts as part of the last layer. */
static size_t first_phase(const lam_stage *s, int layer)
{
	size_t low = 0;
	for (size_t high = s->plan.phase_count; low < high;) {
		size_t middle = (low + high) / 2;
		const lam_node *node = &s->model->nodes[s->plan.phases[middle].first];
		if (LAM_MIN(node->layer, s->model->layers - 1) < layer)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool lam_stage_run_layers(lam_stage *s, const lam_step *step, int first, int end, lam_err *err)
{
	_Atomic(const lam_node *) bad = NULL;
	work w = { step, .bad = &bad };
	for (size_t i = first_phase(s, first), after = first_phase(s, end); i < after; i++)
		if (!run_phase(s, &s->plan.phases[i], &w, err))
			return false;

	const lam_node *logits = &s->model->nodes[s->model->count - 1], *node = bad;
	if (node)
		return lam_fail(
			err, "%s: NaN or Inf first appears in %s %d", s->model->source->path,
			node->dumped ? "layer" : "the embedding, before layer", node->layer);
	if (end == s->model->layers &&
	    !s->compute->kernels->row->all_finite(lam_stage_rows(s, logits, step, step->wanted),
						  step->wanted * logits->width))
		return lam_fail(err, "%s: NaN or Inf first appears in the logits (layer %d)",
				s->model->source->path, logits->layer);
	return true;
}

bool lam_stage_run(lam_stage *s, const lam_step *step, lam_err *err)
{
	return lam_stage_run_layers(s, step, s->first, s->end, err);
}
