/* check_model.c: the whole chain. What is moved in a layer reaches the loss through all later ones,
 * so the last layer that fails is where the fault is. */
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
} group;

typedef struct {
	const lam_walk *walk;
	group *groups;
	double **still; /* each node's result with nothing moved */
	lam_progress progress;
} trial;

static group *join(const trial *t, const lam_node *node, const void *target)
{
	group *g = &t->groups[LAM_MIN(node->layer, t->walk->model->layers)];
	g->targets = (const void **)lam_grow((void *)g->targets, &g->capacity, g->count + 1,
					     sizeof *g->targets);
	g->targets[g->count++] = target;
	return g;
}

static bool see_result(void *context, const lam_node *node, const float *gradient, lam_err *err)
{
	(void)err;
	const trial *t = context;
	lam_project_values(&join(t, node, node)->sum, lam_walk_call(t->walk, node).out, gradient, 0,
			   t->walk->tokens * node->width);
	return true;
}

static bool see_weight(void *context, const lam_node *node, const lam_weight *weight,
		       const float *gradient, lam_err *err)
{
	(void)err;
	lam_project_weight(&join(context, node, weight->tensor)->sum, weight, gradient);
	return true;
}

/* Fills in the results from node `first` on. */
static double loss_from(const lam_walk *w, size_t first, const lam_nudge *nudge, double **results,
			lam_arena *arena)
{
	const lam_model *m = w->model;
	for (size_t n = first; n < m->count; n++) {
		const lam_node *node = &m->nodes[n];
		lam_call real = lam_walk_call(w, node);
		results[n] = lam_arena_alloc(arena, w->tokens * node->width, sizeof(double));
		lam_exact_call call = { &real, nudge, .out = results[n] };
		for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++)
			call.in[i] = results[lam_node_index(m, node->inputs[i])];
		lam_node_define(node, &call);
		lam_nudge_apply(nudge, node, 0, w->tokens * node->width, call.out);
	}
	lam_call real;
	lam_node loss = lam_walk_loss(w, &real);
	double *each = lam_arena_alloc(arena, real.tokens, sizeof *each), total = 0;
	lam_node_define(&loss, &(lam_exact_call){ &real, nudge, { results[m->count - 1] }, each });
	for (size_t t = 0; t < real.tokens; t++)
		total += each[t];
	return total / (double)real.tokens;
}

static void nudge_chunk(void *context, size_t chunk, int thread)
{
	trial *t = context;
	const lam_model *m = t->walk->model;
	group *g = &t->groups[chunk / 2];
	lam_nudge nudge = { g->targets, g->count, true, g->sum.direction,
			    chunk % 2 ? -STEP : STEP };
	lam_arena arena = { 0 };
	double **results = lam_arena_alloc(&arena, m->count, sizeof *results);
	memcpy((void *)results, (void *)t->still, m->count * sizeof *results);
	g->losses[chunk % 2] = loss_from(t->walk, lam_model_layer_start(m, (int)(chunk / 2)),
					 &nudge, results, &arena);
	lam_arena_free(&arena);
	if (thread == 0)
		lam_progress_add(&t->progress, (uint64_t)lam_pool_size(t->walk->compute->pool));
}

void lam_check_model(const lam_walk *w, uint64_t seed, lam_tally *tallies)
{
	size_t count = (size_t)w->model->layers + 1;
	lam_arena arena = { 0 };
	trial t = { w, lam_arena_alloc(&arena, count, sizeof *t.groups),
		    lam_arena_alloc(&arena, w->model->count, sizeof *t.still),
		    lam_progress_start("differences", 2 * count) };
	for (size_t i = 0; i < count; i++)
		t.groups[i].sum.direction = seed * count + i;

	lam_err err;
	bool ok = lam_walk_backward(w, &(lam_gradient_sink){ see_result, see_weight, &t }, &err);
	if (ok) {
		double loss = loss_from(w, 0, &(lam_nudge){ 0 }, t.still, &arena);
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
	lam_arena_free(&arena);
}
