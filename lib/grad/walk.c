#include "grad/walk.h"

#include <math.h>

#include "base/machine.h"

enum { CLEARED_AT_ONCE = 256 << 10, ALIGNMENT = 16 };

lam_call lam_walk_call(const lam_walk *w, const lam_node *node)
{
	lam_call call = { w->compute, 0, w->tokens, w->ids,
			  .out = w->results[lam_node_index(w->model, node)] };
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		call.in[i] = w->results[lam_node_index(w->model, node->inputs[i])];
	return call;
}

/* Its result lies after the last node's. */
lam_node lam_walk_loss(const lam_walk *w, lam_call *call)
{
	size_t count = w->model->count;
	*call = (lam_call){ w->compute,
			    0,
			    w->tokens - 1,
			    w->ids + 1,
			    .in = { w->results[count - 1] },
			    .out = w->results[count] };
	return (lam_node){ .op = &lam_op_cross_entropy,
			   .inputs = { &w->model->nodes[count - 1] },
			   .width = 1 };
}

static size_t room_for(const lam_walk *w, size_t n)
{
	return lam_round_up(w->tokens * w->model->nodes[n].width, ALIGNMENT);
}

static bool make_room(lam_walk *w, lam_err *err)
{
	const lam_model *m = w->model;
	size_t floats = w->tokens;
	for (size_t n = 0; n < m->count; n++)
		floats += room_for(w, n);
	size_t needed = (floats + room_for(w, m->count - 1)) * sizeof(float);
	uint64_t available = lam_usable_memory();
	if (needed > available)
		return lam_fail(
			err, "%s: a backward pass over %zu tokens needs %zu MiB, and %zu are free",
			m->source->path, w->tokens, needed >> 20, (size_t)(available >> 20));
	w->results = lam_alloc(m->count + 1, sizeof *w->results);
	w->results[0] = lam_pages_reserve(&w->memory, floats * sizeof(float));
	for (size_t n = 0; n < m->count; n++)
		w->results[n + 1] = w->results[n] + room_for(w, n);
	return true;
}

bool lam_walk_forward(lam_walk *w, lam_err *err)
{
	lam_model *m = w->model;
	if (!make_room(w, err))
		return false;
	lam_model_load(m, 0, m->count);
	for (const lam_node *node = m->nodes; node < m->nodes + m->count; node++) {
		lam_call call = lam_walk_call(w, node);
		if (!lam_node_run(node, &call, err))
			return false;
	}
	lam_call call;
	lam_node loss = lam_walk_loss(w, &call);
	if (!lam_node_run(&loss, &call, err))
		return false;
	w->loss = w->compute->kernels->sum->floats((const uint8_t *)call.out, call.tokens) /
		  (double)call.tokens;
	return true;
}

void lam_walk_free(lam_walk *w)
{
	lam_pages_free(&w->memory);
	free((void *)w->results);
}

/* A gradient has a buffer from its last reader back to its maker. Then another takes it over, which
 * is much cheaper than fresh pages. */
typedef struct {
	const void *owner; /* a node, a tensor, or none */
	lam_pages pages;
} buffer;

typedef struct {
	const lam_walk *walk;
	const lam_gradient_sink *sink;
	buffer *buffers;
	size_t count, capacity;
	size_t *readers; /* of each tensor, still to come */
} reversal;

static void clear_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const lam_pages *p = context;
	size_t at = chunk * CLEARED_AT_ONCE;
	memset((char *)p->data + at, 0, LAM_MIN(p->size - at, (size_t)CLEARED_AT_ONCE));
}

static float *gradient_of(reversal *r, const void *owner, size_t count)
{
	size_t size = count * sizeof(float);
	buffer *best = NULL;
	for (size_t i = 0; i < r->count; i++) {
		buffer *b = &r->buffers[i];
		if (b->owner == owner)
			return b->pages.data;
		if (!b->owner && b->pages.size >= size &&
		    (!best || b->pages.size < best->pages.size))
			best = b;
	}
	if (best) {
		lam_pool_run(r->walk->compute->pool, lam_ceil_div(size, CLEARED_AT_ONCE),
			     clear_chunk, &(lam_pages){ best->pages.data, size });
	} else {
		r->buffers = lam_grow(r->buffers, &r->capacity, r->count + 1, sizeof *r->buffers);
		best = memset(&r->buffers[r->count++], 0, sizeof *best);
	}
	best->owner = owner;
	return lam_pages_reserve(&best->pages, size);
}

static float *result_gradient(reversal *r, const lam_node *node)
{
	return gradient_of(r, node, r->walk->tokens * node->width);
}

static void release(const reversal *r, const void *owner)
{
	for (size_t i = 0; i < r->count; i++)
		if (r->buffers[i].owner == owner)
			r->buffers[i].owner = NULL;
}

static size_t *readers_of(const reversal *r, const lam_weight *weight)
{
	return &r->readers[weight->tensor - r->walk->model->source->tensors];
}

static bool show(reversal *r, const lam_node *node, const float *gradient, lam_err *err)
{
	const lam_walk *w = r->walk;
	return r->sink->result(r->sink->context, node, gradient, err) &&
	       (strcmp(node->label, "input") != 0 ||
		w->compute->kernels->row->all_finite(gradient, w->tokens * node->width) ||
		lam_fail(err, "%s: NaN or Inf first appears in the gradients of layer %d",
			 w->model->source->path, node->layer));
}

static bool step_back(reversal *r, const lam_node *node, lam_err *err)
{
	size_t weight_count = r->sink->weight ? node->weight_count : 0;
	float **weights = lam_alloc(weight_count, sizeof *weights);
	lam_gradients g = { result_gradient(r, node), .weights = weight_count ? weights : NULL };
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
		g.in[i] = result_gradient(r, node->inputs[i]);
	for (size_t i = 0; i < weight_count; i++)
		if (node->weights[i].tensor)
			weights[i] = gradient_of(r, node->weights[i].tensor,
						 node->weights[i].tensor->count);

	lam_call call = lam_walk_call(r->walk, node);
	lam_node_backward(node, &call, &g);
	bool ok = show(r, node, g.out, err);
	release(r, node);
	for (size_t i = 0; ok && i < weight_count; i++)
		if (weights[i] && --*readers_of(r, &node->weights[i]) == 0) {
			ok = r->sink->weight(r->sink->context, node, &node->weights[i], weights[i],
					     err);
			release(r, node->weights[i].tensor);
		}
	free((void *)weights);
	return ok;
}

static void start_at_the_loss(reversal *r)
{
	lam_call call;
	lam_node loss = lam_walk_loss(r->walk, &call);
	float *shares = gradient_of(r, &loss, call.tokens);
	for (size_t t = 0; t < call.tokens; t++)
		shares[t] = 1 / (float)call.tokens;
	lam_node_backward(&loss, &call,
			  &(lam_gradients){ shares, { result_gradient(r, loss.inputs[0]) } });
	release(r, &loss);
}

static bool check_forward(const lam_walk *w, lam_err *err)
{
	const lam_model *m = w->model;
	for (size_t n = 0; !isfinite(w->loss) && n < m->count; n++)
		if (!w->compute->kernels->row->all_finite(w->results[n],
							  w->tokens * m->nodes[n].width))
			return lam_fail(err, "%s: NaN or Inf first appears in layer %d",
					m->source->path, m->nodes[n].layer);
	return true;
}

bool lam_walk_backward(const lam_walk *w, const lam_gradient_sink *sink, lam_err *err)
{
	const lam_model *m = w->model;
	if (!check_forward(w, err))
		return false;
	reversal r = { w, sink, .readers = lam_alloc(m->source->count, sizeof *r.readers) };
	lam_weight_walk all = lam_weights_of(m, 0, m->count);
	for (const lam_weight *weight; (weight = lam_next_weight(&all));)
		++*readers_of(&r, weight);

	start_at_the_loss(&r);
	bool ok = true;
	for (size_t n = m->count; ok && n--;)
		ok = step_back(&r, &m->nodes[n], err);
	for (size_t i = 0; i < r.count; i++)
		lam_pages_free(&r.buffers[i].pages);
	free(r.buffers);
	free(r.readers);
	return ok;
}
