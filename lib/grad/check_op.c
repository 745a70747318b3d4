/* check_op.c: one op, on one example. */
#include <inttypes.h>
#include <math.h>

#include "grad/check.h"
#include "grad/definitions.h"

enum { MAX_CELLS = 400, DIRECTIONS = 3 };

/* The differences are good to some 1e-9, so the tolerances allow for the backward pass's f32 alone:
 * a share of the cell itself, one of the largest cell, and one of a direction's usual slope. */
#define STEP 1e-5
#define OF_CELL 1e-3
#define OF_LARGEST 2e-5
#define OF_SPREAD 2e-4
#define FORWARD 1e-4

typedef struct {
	lam_example e;
	size_t inputs, outputs; /* how many operands are inputs; the result's cells */
	double *in[LAM_MAX_INPUTS], *out;
	float *dy, *once[LAM_EXAMPLE_OPERANDS], *twice[LAM_EXAMPLE_OPERANDS];
	lam_slope *slopes[LAM_EXAMPLE_OPERANDS];
} trial;

static double loss(const trial *t, const lam_nudge *nudge)
{
	lam_exact_call call = { &t->e.call, nudge, .out = t->out };
	for (size_t k = 0; k < t->inputs; k++) {
		for (size_t i = 0; i < t->e.operands[k].count; i++)
			t->in[k][i] = t->e.call.in[k][i];
		lam_nudge_apply(nudge, &t->e.operands[k], 0, t->e.operands[k].count, t->in[k]);
		call.in[k] = t->in[k];
	}
	lam_node_define(&t->e.node, &call);
	double total = 0;
	for (size_t i = 0; i < t->outputs; i++)
		total += t->dy[i] * t->out[i];
	return total;
}

static bool forward_is_as_defined(const trial *t)
{
	lam_err ignored; /* only reading experts from a store can fail */
	lam_node_run(&t->e.node, &t->e.call, &ignored);
	loss(t, &(lam_nudge){ 0 });
	bool same = true;
	for (size_t i = 0; i < t->outputs; i++)
		same &= fabs(t->e.call.out[i] - t->out[i]) <= FORWARD * (1 + fabs(t->out[i]));
	return same;
}

static void run_backward(const trial *t, lam_backward_pass *backward, float *const *into)
{
	float *weights[LAM_EXAMPLE_WEIGHTS] = { 0 };
	lam_gradients g = { t->dy, .weights = weights };
	memcpy((void *)g.in, (const void *)into, t->inputs * sizeof *into);
	for (size_t i = 0; i < t->e.node.weight_count; i++)
		if (t->e.weights[i].tensor)
			weights[i] = into[t->e.weights[i].tensor - t->e.operands];
	backward(&t->e.node, &t->e.call, &g);
}

static size_t slope_count(const lam_tensor *operand)
{
	return operand->count > MAX_CELLS ? DIRECTIONS : operand->count;
}

static lam_slope measure(const trial *t, const lam_tensor *operand, size_t i)
{
	const void *target = operand;
	lam_slope s = { .index = i, .direction = operand->count > MAX_CELLS };
	lam_nudge nudge = { &target, 1, s.direction, s.direction ? t->e.seed * DIRECTIONS + i : i,
			    STEP };
	double above = loss(t, &nudge);
	nudge.step = -STEP;
	s.numeric = (above - loss(t, &nudge)) / (2 * STEP);
	return s;
}

static void judge(trial *t, float *const *gradients, double times, double largest, lam_tally *tally)
{
	for (size_t k = 0; k < t->e.operand_count; k++) {
		lam_tensor operand = t->e.operands[k];
		for (lam_slope *s = t->slopes[k]; s < t->slopes[k] + slope_count(&operand); s++) {
			lam_projection sum = { t->e.seed * DIRECTIONS + s->index };
			if (s->direction)
				lam_project_values(&sum, (const float *)operand.data, gradients[k],
						   0, operand.count);
			s->analytic = (s->direction ? sum.slope : gradients[k][s->index]) / times;
			s->allowed = s->direction
					     ? OF_SPREAD * sqrt(sum.squares) / times
					     : OF_CELL * fabs(s->numeric) + OF_LARGEST * largest;
		}
		operand.name = lam_arena_format(&t->e.arena, "seed %" PRIu64 "'s %s", t->e.seed,
						operand.name);
		lam_tally_add(tally, &operand, t->slopes[k], slope_count(&operand));
	}
}

static void make_room(trial *t)
{
	lam_arena *arena = &t->e.arena;
	t->outputs = t->e.call.tokens * t->e.node.width;
	t->out = lam_arena_alloc(arena, t->outputs, sizeof *t->out);
	t->dy = lam_arena_alloc(arena, t->outputs, sizeof *t->dy);
	for (size_t i = 0; i < t->outputs; i++)
		t->dy[i] = lam_seeded_weight(t->e.seed, i);
	for (size_t k = 0; k < t->e.operand_count; k++) {
		size_t count = t->e.operands[k].count;
		t->once[k] = lam_arena_alloc(arena, count, sizeof(float));
		t->twice[k] = lam_arena_alloc(arena, count, sizeof(float));
		t->slopes[k] =
			lam_arena_alloc(arena, slope_count(&t->e.operands[k]), sizeof(lam_slope));
		if (k < LAM_MAX_INPUTS && t->e.node.inputs[k])
			t->in[t->inputs++] = lam_arena_alloc(arena, count, sizeof(double));
	}
}

void lam_check_op(const lam_checked_op *op, uint64_t seed, lam_compute *compute,
		  lam_backward_pass *backward, lam_tally *tally)
{
	trial t = { 0 };
	lam_example_make(&t.e, op, seed);
	t.e.call.compute = compute;
	make_room(&t);
	if (!forward_is_as_defined(&t))
		lam_tally_fault(tally, "with seed %" PRIu64 " the forward pass is not as defined",
				seed);
	run_backward(&t, backward, t.once);
	run_backward(&t, backward, t.twice);
	run_backward(&t, backward, t.twice);

	double largest = 0;
	for (size_t k = 0; k < t.e.operand_count; k++)
		for (size_t i = 0; i < slope_count(&t.e.operands[k]); i++) {
			lam_slope s = t.slopes[k][i] = measure(&t, &t.e.operands[k], i);
			largest = s.direction ? largest : fmax(largest, fabs(s.numeric));
		}
	lam_tally doubled = { 0 };
	judge(&t, t.once, 1, largest, tally);
	judge(&t, t.twice, 2, largest, &doubled);
	if (!tally->wrong && doubled.wrong)
		lam_tally_fault(tally, "a second use does not accumulate, in %s", doubled.where);
	lam_arena_free(&t.e.arena);
}
