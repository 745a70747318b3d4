/* weights.c: tensors that are missing, zeroed or scaled, and rows of the embedding mistaken. */
#include <math.h>

#include "compare/mistakes/mistake.h"
#include "compare/replay/tokens.h"
#include "model/mixture.h"

static float bias_of(const lam_node *node, size_t channel)
{
	bool biased = node->weight_count == 2 && node->weights[1].vector;
	return biased ? node->weights[1].vector[channel % node->weights[1].shape[0]] : 0;
}

static void propose_zero(const lam_case *c)
{
	if (c->node->weight_count && c->node->op != &lam_op_positions)
		lam_propose(c, (lam_edit){ 0 });
}

static void propose_scale(const lam_case *c)
{
	if (!lam_matrix_type(c->node) || c->node->op == &lam_op_positions)
		return;
	lam_propose(c, (lam_edit){ .value = 1, .own = 1 });
	if (c->node->factor != 1)
		lam_propose(c, (lam_edit){ .value = 1 / c->node->factor,
					   .own = 1,
					   .text = "is {} times this model's, as if its scaling "
						   "were left out" });
}

/* With a table, each channel has its own factor. */
static void scale_weight(lam_run *run, const lam_edit *edit)
{
	size_t width = run->node.width;
	for (size_t i = 0; i < width; i++) {
		float bias = bias_of(run->original, i);
		float factor = edit->table ? edit->table[i] : (float)edit->value;
		for (float *y = run->out + run->from * width + i; y < run->out + run->to * width;
		     y += width)
			*y = bias + factor * (*y - bias);
	}
}

static void propose_zero_rows(const lam_case *c)
{
	size_t width = c->node->width, count = 0, first = width;
	if (!c->got)
		return;
	float *table = lam_case_table(c, width);
	for (size_t i = 0; i < width; i++) {
		float bias = bias_of(c->node, i);
		for (size_t row = 0; row < c->replay->rows && !table[i]; row++)
			table[i] = lam_case_judges(c, row) &&
				   fabsf(c->got[row * width + i] - bias) > fabsf(bias) / 128;
		count += !table[i];
		first = table[i] ? first : LAM_MIN(first, i);
	}
	if (count)
		lam_propose(
			c,
			(lam_edit){ .value = (double)count, .own = (double)first, .table = table });
}

static void propose_no_bias(const lam_case *c)
{
	if (c->node->weights[1].vector)
		lam_propose(c, (lam_edit){ 0 });
}

static void propose_experts(const lam_case *c)
{
	uint32_t chosen[LAM_MAX_EXPERTS];
	size_t experts = c->node->settings->experts;
	const float *weights = lam_value(c->replay, c->node->inputs[1], c->check->span.from);
	for (size_t i = lam_chosen(weights + c->first_bad * experts, experts, chosen); i--;)
		lam_propose(c, (lam_edit){ .value = chosen[i] });
}

static void drop_expert(lam_run *run, const lam_edit *edit)
{
	float *weights = lam_run_input(run, 1);
	for (size_t row = run->from; row < run->to; row++)
		weights[row * run->settings.experts + (size_t)edit->value] = 0;
}

static void propose_saturation(const lam_case *c)
{
	if (c->got && c->check->gap.max_abs > 1)
		lam_propose(c, (lam_edit){ 0 });
}

static void saturate(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	for (size_t i = run->from * run->node.width; i < run->to * run->node.width; i++)
		run->out[i] = fminf(fmaxf(run->out[i], -65504), 65504);
}

enum { SAMPLE = 32, MAX_SOUGHT = 1024 }; /* channels that tell tokens apart; rows looked up */

/* The table row that is nearest to `target` in its first channels. */
static size_t nearest_row(const float *starts, size_t rows, const float *target, size_t n)
{
	size_t nearest = 0;
	float least = INFINITY;
	for (size_t id = 0; id < rows; id++) {
		float sum = 0;
		for (size_t i = 0; i < n && sum < least; i++)
			sum += (starts[id * n + i] - target[i]) * (starts[id * n + i] - target[i]);
		if (sum < least) {
			least = sum;
			nearest = id;
		}
	}
	return nearest;
}

/* Reads the engine's ids back from its first layer's input, which differs from ours by the
 * difference of two rows of the table. */
static void read_ids(const lam_case *c, float *ids)
{
	lam_replay *r = c->replay;
	const lam_matrix *table = &c->node->weights[0].matrix;
	size_t width = c->node->width, n = LAM_MIN(width, (size_t)SAMPLE), sought = 0;
	float *starts = lam_alloc(table->rows * n + width, sizeof *starts),
	      *row = starts + table->rows * n;
	for (size_t id = 0; id < table->rows; id++) {
		lam_matrix_read(table, id, row);
		memcpy(starts + id * n, row, n * sizeof *row);
	}
	const float *got = lam_got(r, c->check->node), *want = lam_want(r, c->check->node, 0);
	for (size_t t = 0; t < r->rows; t++) {
		ids[t] = (float)r->ids[t];
		if (!lam_case_judges(c, t) || c->check->errors[t] < 0.05 || sought++ >= MAX_SOUGHT)
			continue;
		for (size_t i = 0; i < n; i++)
			row[i] = starts[(size_t)r->ids[t] * n + i] +
				 (got[t * width + i] - want[t * width + i]) / c->node->factor;
		ids[t] = (float)nearest_row(starts, table->rows, row, n);
	}
	free(starts);
}

static void propose_ids(const lam_case *c)
{
	const lam_replay *r = c->replay;
	if (c->check->product != c->node || c->check->node->width != c->node->width)
		return;
	float *ids = lam_case_table(c, r->rows);
	int32_t *numbers = lam_alloc(r->rows, sizeof *numbers);
	read_ids(c, ids);
	for (size_t row = 0; row < r->rows; row++)
		numbers[row] = (int32_t)ids[row];
	const char *text = lam_describe_ids(c->replay, numbers, r->ids, "the ids");
	if (text)
		lam_propose(c, (lam_edit){ .table = ids, .text = text });
	free(numbers);
}

static void set_ids(lam_run *run, const lam_edit *edit)
{
	int32_t *ids = lam_arena_alloc(&run->scratch, run->to, sizeof *ids);
	for (size_t row = 0; row < run->to; row++)
		ids[row] = (int32_t)edit->table[row];
	run->ids = ids;
}

const lam_mistake lam_weight_mistakes[] = {
	{ "tokens", &lam_op_embed, propose_ids, set_ids, .gross = true },
	{ "weights", NULL, propose_zero, .after = scale_weight, "its weight is all zeros",
	  .gross = true },
	{ "weights", &lam_op_linear, propose_no_bias, lam_leave_bias_out,
	  .text = "leaves out its bias", .shared = true },
	{ "weights", &lam_op_linear, propose_zero_rows, .after = scale_weight,
	  "{} rows of its weight are zeros, the first of them row {}", .gross = true },
	{ "weights", &lam_op_experts, propose_experts, drop_expert, .text = "expert {} gives zeros",
	  .gross = true },
	{ "overflow", NULL, propose_saturation, .after = saturate,
	  "stops at 65504, the largest f16", .gross = true },
	{ "weights", NULL, propose_scale, .after = scale_weight,
	  "is {} times this model's, as if its weight were scaled", LAM_LINEAR, .gross = true },
	{ 0 },
};
