/* check_model.c: the whole chain, link by link.
 *
 * Following each layer's move to the loss would take the square of their number. So it is followed
 * through the next layer only, and weighed there by the gradient that the next layer's own check
 * vouches for. The last layer that fails is where the fault is. Layer 0 goes all the way. */
#include <math.h>

#include "base/progress.h"
#include "grad/check.h"
#include "grad/definitions.h"

#define STEP 1e-6
#define OF_SPREAD 1e-3 /* rounding adds up over the layers */
#define FORWARD 1e-3

typedef struct {
	const void **targets;
	size_t count, capacity;
	lam_projection sum;
	double losses[2]; /* a step up and a step down */
	int reach;	  /* the last layer that reads from this one, its output aside */
	float *gradient;  /* of its output */
} group;

typedef struct {
	const lam_walk *walk;
	group *groups;
	double **still; /* each node's result with nothing moved */
	lam_progress progress;
	lam_arena arena;
} trial;

/* The head counts as the layer after the last. */
static int layer_of(const lam_model *m, const lam_node *node)
{
	return LAM_MIN(node->layer, m->layers);
}

static bool is_output(const lam_model *m, const lam_node *node)
{
	return node->layer < m->layers && node[1].layer != node->layer;
}

static void find_reaches(trial *t)
{
	const lam_model *m = t->walk->model;
	group **owners = lam_arena_alloc(&t->arena, m->source->count, sizeof(group *));
	for (const lam_node *node = m->nodes; node < m->nodes + m->count; node++) {
		int layer = layer_of(m, node);
		for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
			if (!is_output(m, node->inputs[i]) || node->inputs[i]->layer + 1 < layer)
				t->groups[layer_of(m, node->inputs[i])].reach = layer;
		for (size_t i = 0; i < node->weight_count; i++)
			if (node->weights[i].tensor) {
				group **owner =
					&owners[node->weights[i].tensor - m->source->tensors];
				*owner = *owner ? *owner : &t->groups[layer];
				(*owner)->reach = layer;
			}
	}
	t->groups[0].reach = m->layers;
}

/* The first layer after this one through whose output alone a move goes on; or the head. */
static int last_to_run(const trial *t, int layer)
{
	int layers = t->walk->model->layers, last = LAM_MIN(layer + 1, layers);
	for (; layer <= last; layer++)
		last = LAM_MAX(last, t->groups[layer].reach);
	return last;
}

static group *join(const trial *t, const lam_node *node, const void *target)
{
	group *g = &t->groups[layer_of(t->walk->model, node)];
	g->targets = (const void **)lam_grow((void *)g->targets, &g->capacity, g->count + 1,
					     sizeof *g->targets);
	g->targets[g->count++] = target;
	return g;
}

static bool see_result(void *context, const lam_node *node, const float *gradient, lam_err *err)
{
	(void)err;
	trial *t = context;
	group *g = join(t, node, node);
	size_t count = t->walk->tokens * node->width;
	lam_project_values(&g->sum, lam_walk_call(t->walk, node).out, gradient, 0, count);
	if (is_output(t->walk->model, node))
		g->gradient = memcpy(lam_arena_alloc(&t->arena, count, sizeof *gradient), gradient,
				     count * sizeof *gradient);
	return true;
}

static bool see_weight(void *context, const lam_node *node, const lam_weight *weight,
		       const float *gradient, lam_err *err)
{
	(void)err;
	lam_project_weight(&join(context, node, weight->tensor)->sum, weight, gradient);
	return true;
}

/* Fills in the results of the layers from `first` to `last`. */
static void run_layers(const lam_walk *w, int first, int last, const lam_nudge *nudge,
		       double **results, lam_arena *arena)
{
	const lam_model *m = w->model;
	for (size_t n = lam_model_layer_start(m, first);
	     n < m->count && layer_of(m, &m->nodes[n]) <= last; n++) {
		const lam_node *node = &m->nodes[n];
		lam_call real = lam_walk_call(w, node);
		results[n] = lam_arena_alloc(arena, w->tokens * node->width, sizeof(double));
		lam_exact_call call = { &real, nudge, .out = results[n] };
		for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
			call.in[i] = results[lam_node_index(m, node->inputs[i])];
		lam_node_define(node, &call);
		lam_nudge_apply(nudge, node, 0, w->tokens * node->width, call.out);
	}
}

static double loss_of(const lam_walk *w, const lam_nudge *nudge, double **results, lam_arena *arena)
{
	lam_call real;
	lam_node loss = lam_walk_loss(w, &real);
	double *each = lam_arena_alloc(arena, real.tokens, sizeof *each), total = 0;
	lam_node_define(&loss,
			&(lam_exact_call){ &real, nudge, { results[w->model->count - 1] }, each });
	for (size_t t = 0; t < real.tokens; t++)
		total += each[t];
	return total / (double)real.tokens;
}

/* To first order, how much the loss changes with a layer's output. */
static double change_from(const trial *t, int layer, double *const *results)
{
	size_t n = lam_model_layer_start(t->walk->model, layer + 1) - 1;
	double change = 0;
	for (size_t i = 0; i < t->walk->tokens * t->walk->model->nodes[n].width; i++)
		change += t->groups[layer].gradient[i] * (results[n][i] - t->still[n][i]);
	return change;
}

static void nudge_chunk(void *context, size_t chunk, int thread)
{
	trial *t = context;
	const lam_model *m = t->walk->model;
	int layer = (int)(chunk / 2), last = last_to_run(t, layer);
	group *g = &t->groups[layer];
	lam_nudge nudge = { g->targets, g->count, true, g->sum.direction,
			    chunk % 2 ? -STEP : STEP };
	lam_arena arena = { 0 };
	double **results = lam_arena_alloc(&arena, m->count, sizeof *results);
	memcpy((void *)results, (void *)t->still, m->count * sizeof *results);
	run_layers(t->walk, layer, last, &nudge, results, &arena);
	g->losses[chunk % 2] = last == m->layers ? loss_of(t->walk, &nudge, results, &arena)
						 : change_from(t, last, results);
	lam_arena_free(&arena);
	if (thread == 0)
		lam_progress_add(&t->progress, (uint64_t)lam_pool_size(t->walk->compute->pool));
}

void lam_check_model(const lam_walk *w, uint64_t seed, lam_tally *tallies)
{
	size_t count = (size_t)w->model->layers + 1;
	trial t = { w, .progress = lam_progress_start("differences", 2 * count) };
	t.groups = lam_arena_alloc(&t.arena, count, sizeof *t.groups);
	t.still = lam_arena_alloc(&t.arena, w->model->count, sizeof *t.still);
	find_reaches(&t);
	for (size_t i = 0; i < count; i++)
		t.groups[i].sum.direction = seed * count + i;

	lam_err err;
	bool ok = lam_walk_backward(w, &(lam_gradient_sink){ see_result, see_weight, &t }, &err);
	if (ok) {
		const lam_nudge none = { 0 };
		run_layers(w, 0, w->model->layers, &none, t.still, &t.arena);
		double loss = loss_of(w, &none, t.still, &t.arena);
		if (!(fabs(loss - w->loss) <= FORWARD * (1 + loss)))
			lam_tally_fault(&tallies[count - 1], "the loss is %g, and by definition %g",
					w->loss, loss);
		lam_pool_run(w->compute->pool, 2 * count, nudge_chunk, &t);
		lam_progress_end(&t.progress);
	}
	for (size_t i = 0; i < count; i++) {
		const group *g = &t.groups[i];
		lam_slope slope = { g->sum.slope, (g->losses[0] - g->losses[1]) / (2 * STEP),
				    OF_SPREAD * sqrt(g->sum.squares), seed, true };
		if (ok)
			lam_tally_add(&tallies[i], &(lam_tensor){ "slope" }, &slope, 1);
		else
			lam_tally_fault(&tallies[i], "%s", err.text);
		free((void *)g->targets);
	}
	lam_arena_free(&t.arena);
}
