/* Faults planted in each op's backward pass, every one of which the checker has to find. */
#include <math.h>

#include "check.h"
#include "grad/check.h"

enum { OPERANDS = LAM_MAX_INPUTS + LAM_EXAMPLE_WEIGHTS, SEED = 1, LARGE_SEED = 15 };

typedef enum {
	NONE,
	SIGN,
	EVERY_OTHER_SIGN,
	FACTOR,
	TRANSPOSED,
	ONE_CELL,
	SECOND_OPERAND,
	NO_ACCUMULATION,
	ROPE_BASE,
	ZEROS,
	NOT_A_NUMBER,
	FAULTS
} fault_kind;

static fault_kind fault;
static bool planted;

/* Spoils the right gradient of one operand, which has rows of that width. */
static void spoil(float *g, size_t operand, size_t count, size_t width)
{
	float *right = memcpy(lam_alloc(count, sizeof *g), g, count * sizeof *g);
	size_t largest = 0, rows = count / width;
	for (size_t i = 0; i < count; i++) {
		largest = fabsf(right[i]) > fabsf(right[largest]) ? i : largest;
		if (fault == SIGN || (fault == EVERY_OTHER_SIGN && i % 2))
			g[i] = -g[i];
		if (fault == FACTOR || (fault == SECOND_OPERAND && operand == 1))
			g[i] *= 1.01f;
		if (fault == TRANSPOSED)
			g[i] = right[i % width * rows + i / width];
		if (fault == ZEROS)
			g[i] = 0;
	}
	if (operand == 0 && fault == ONE_CELL)
		g[largest] *= 1.01f;
	if (operand == 0 && fault == NOT_A_NUMBER)
		g[count - 1] = NAN;
	planted |= memcmp(g, right, count * sizeof *g) != 0;
	free(right);
}

static void faulty(const lam_node *node, const lam_call *call, const lam_gradients *g)
{
	float *sums[OPERANDS], *fresh[OPERANDS], *weights[LAM_EXAMPLE_WEIGHTS] = { 0 };
	size_t counts[OPERANDS], widths[OPERANDS], n = 0;
	lam_gradients own = { g->out, .weights = weights };
	for (; n < LAM_MAX_INPUTS && node->inputs[n]; n++) {
		sums[n] = g->in[n];
		widths[n] = node->inputs[n]->width;
		counts[n] = call->tokens * widths[n];
		fresh[n] = own.in[n] = lam_alloc(counts[n], sizeof(float));
	}
	for (size_t i = 0; i < node->weight_count && node->weights[i].tensor; i++, n++) {
		sums[n] = g->weights[i];
		widths[n] = node->weights[i].shape[node->weights[i].rank - 1];
		counts[n] = node->weights[i].tensor->count;
		fresh[n] = weights[i] = lam_alloc(counts[n], sizeof(float));
	}

	lam_node changed = *node;
	lam_settings s = *node->settings;
	changed.settings = &s;
	if (fault == ROPE_BASE && node->op == &lam_op_rope) {
		for (size_t i = 0; i < s.head_size; i += 2)
			s.rope.frequencies[i / 2] =
				(float)pow(1.01 * s.rope.base, -(double)i / (double)s.head_size);
		planted = true;
	}
	lam_node_backward(&changed, call, &own);

	planted |= fault == NO_ACCUMULATION;
	for (size_t k = 0; k < n; k++) {
		spoil(fresh[k], k, counts[k], widths[k]);
		for (size_t i = 0; i < counts[k]; i++)
			sums[k][i] = fresh[k][i] +
				     (fault == NO_ACCUMULATION && k + 1 == n ? 0 : sums[k][i]);
		free(fresh[k]);
	}
}

static void check_fault(const lam_checked_op *op, uint64_t seed, lam_compute *compute)
{
	static const char *const said[FAULTS] = { [NO_ACCUMULATION] = "does not accumulate",
						  [ZEROS] = "all zeros",
						  [NOT_A_NUMBER] = "NaN" };
	lam_tally v = { 0 };
	planted = false;
	lam_check_op(op, seed, compute, faulty, &v);
	CHECK(lam_tally_passes(&v) == !planted, "%s, fault %d\n", op->name, fault);
	CHECK(planted || fault == NONE || fault == SECOND_OPERAND ||
		      (fault == ROPE_BASE && op->op != &lam_op_rope),
	      "%s, fault %d\n", op->name, fault);
	CHECK(!said[fault] || strstr(v.fault, said[fault]), "%s: %s\n", op->name, v.fault);
}

/* In a whole model, a fault in one layer fails that one and no later one. */
static void off_by_a_percent(const lam_node *node, const lam_call *call, const lam_gradients *g)
{
	lam_node scaled = *node;
	scaled.factor *= 1.01f;
	lam_op_add.backward(&scaled, call, g);
}

static void check_model(const char *name, int bad, const char *label, lam_compute *compute)
{
	static const int32_t ids[] = { 5, 17, 300, 5, 42 };
	lam_err err;
	char *path = lam_format("%s/%s", getenv("TINY"), name);
	lam_model *model = lam_model_open(path, &err);
	CHECK(model, "%s\n", err.text);
	lam_op wrong = lam_op_add;
	wrong.backward = off_by_a_percent;
	model->nodes[lam_node_index(model, lam_model_find(model, bad, label))].op = &wrong;

	lam_walk walk = { model, compute, ids, LAM_COUNT(ids) };
	lam_tally *tallies = lam_alloc((size_t)model->layers + 1, sizeof *tallies);
	CHECK(lam_walk_forward(&walk, &err));
	lam_check_model(&walk, 0, tallies);
	for (int layer = bad; layer <= model->layers; layer++)
		CHECK(lam_tally_passes(&tallies[layer]) == (layer > bad), "%s, layer %d\n", name,
		      layer);
	free(tallies);
	lam_walk_free(&walk);
	lam_model_close(model);
	free(path);
}

int main(void)
{
	lam_err err;
	lam_compute compute;
	CHECK(lam_compute_start(&compute, 1, true, &err));
	for (const lam_checked_op *op = lam_checked_ops; op->name; op++) {
		for (fault = NONE; fault < FAULTS; fault++)
			check_fault(op, SEED, &compute);
		fault = FACTOR;
		check_fault(op, LARGE_SEED, &compute);
	}
	check_model("llama", 0, "output", &compute);
	for (int layer = 0; layer < 6; layer++) /* the later ones share keys */
		check_model("gemma4-edge", layer, "attn_residual", &compute);
	lam_compute_stop(&compute);
}
