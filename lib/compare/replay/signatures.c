/* signatures.c: causes that are told from the shape of the error, since they have no parameter to
 * replay with: where a sum overflows depends on its order, and another matrix could be any. */
#include <math.h>

#include "compare/replay/findings.h"

#define F16_MAX 65504

enum { SAMPLE_ROWS = 32 };

static bool is_finite_row(const lam_replay *r, const float *values, const lam_node *node,
			  size_t row)
{
	return r->compute.kernels->row->all_finite(values + row * node->width, node->width);
}

static size_t count_broken_rows(lam_replay *r, const lam_check *c, size_t *first)
{
	size_t count = 0;
	for (size_t row = r->rows; row--;)
		if (c->states[row] != LAM_ROW_ABSENT && !isfinite(c->errors[row])) {
			count++;
			*first = row;
		}
	return count;
}

/* The error of what is finite on both sides. */
static double finite_error(const lam_check *c)
{
	lam_gap gap = c->gap;
	gap.clashes = 0;
	return lam_gap_error(&gap, 0);
}

static double largest_in_row(const float *values, size_t width, size_t row)
{
	double top = 0;
	for (size_t i = row * width; i < (row + 1) * width; i++)
		top = fmax(top, fabsf(values[i]));
	return top;
}

static double largest_score(lam_replay *r, const lam_node *node, size_t row)
{
	const lam_settings *s = node->settings;
	const float *q = lam_value(r, node->inputs[0], 0), *k = lam_value(r, node->inputs[1], 0);
	double top = 0;
	for (size_t n = 0; n < (row + 1) * s->heads; n++) {
		size_t head = n % s->heads,
		       key = n / s->heads * s->kv_heads + head / (s->heads / s->kv_heads);
		double dot = 0;
		for (size_t i = 0; i < s->head_size; i++)
			dot += (double)q[(row * s->heads + head) * s->head_size + i] *
			       k[key * s->head_size + i];
		top = fmax(top, fabs(dot));
	}
	return top;
}

/* Part of a sum can be larger than the whole, so a sum need only reach `least`. */
static bool overflows(lam_replay *r, const lam_check *c, size_t row, double least, lam_finding *f)
{
	for (size_t i = 0; i < c->span.count; i++) {
		const lam_node *node = c->span.nodes[i];
		double top = largest_in_row(lam_want(r, node, c->span.from), node->width, row);
		if (node->op == &lam_op_attention)
			top = fmax(top, largest_score(r, node, row));
		if (top < (node->op->batch ? least : F16_MAX))
			continue;
		f->label = lam_shown_label(r, node);
		f->cause = "overflow";
		f->detail = "is not finite where its sums pass 65504, the largest f16";
		f->after = finite_error(c);
		return true;
	}
	return false;
}

static const char *weight_name(const lam_node *node)
{
	return node->weight_count ? node->weights[0].name : node->label;
}

static void explain_broken(lam_replay *r, const lam_check *c, size_t row, size_t broken,
			   lam_finding *f)
{
	lam_arena *arena = &r->report->arena;
	for (size_t i = 0; i < c->span.count; i++) {
		const lam_node *node = c->span.nodes[i];
		if (is_finite_row(r, lam_want(r, node, c->span.from), node, row))
			continue;
		f->label = lam_shown_label(r, node);
		f->cause = node->weight_count ? "weights" : "overflow";
		f->detail = lam_arena_format(
			arena, "the model's own %s gives NaN or Inf from finite inputs",
			weight_name(node));
		return;
	}
	/* A NaN weight spoils its channel in every row that reads it. */
	const lam_node *node = c->product ? c->product : c->span.count == 1 ? c->node : NULL;
	bool spoiled = node && node->weight_count &&
		       (broken == c->judged || (c->product && node->op != &lam_op_linear));
	if (overflows(r, c, row, spoiled && c->gap.nans[1] ? F16_MAX : F16_MAX / 4, f))
		return;
	f->detail = "gives NaN or Inf from finite inputs";
	if (spoiled) {
		f->label = lam_shown_label(r, node);
		f->cause = "weights";
		f->detail = "gives NaN or Inf in the same channels from any input, as a block with "
			    "a NaN scale does";
		f->after = finite_error(c);
	}
}

/* Whether nearly all the ops that read one type of matrix fail, and there are several. */
static bool type_fails(const lam_replay *r, const lam_type *type, const lam_check *all,
		       size_t count)
{
	size_t readers = 0, failed = 0;
	for (const lam_check *c = all; c < all + count; c++)
		if (c->judged && c->product && lam_matrix_type(c->product) == type) {
			readers++;
			failed += lam_check_fails(r, c);
		}
	return failed >= 2 && 10 * failed >= 9 * readers;
}

static bool nearly_all_rows_fail(const lam_replay *r, const lam_check *c)
{
	size_t good = 0;
	for (size_t row = 0; row < r->rows; row++)
		good += c->states[row] == LAM_ROW_SOUND &&
			lam_check_strain(r, c, c->errors, row) < c->tolerance / 4;
	return 8 * good <= c->judged;
}

static double cosine(const float *a, const float *b, size_t count)
{
	lam_gap gap = lam_gap_of(a, b, count);
	double product = 2 * sqrt(gap.norms[0] * gap.norms[1]);
	return product > 0 ? (gap.norms[0] + gap.norms[1] - gap.squares) / product : 0;
}

/* Another matrix makes the error a linear function of the input. Then the errors of two rows are
 * as alike as their inputs, which is not so of noise or of a constant. */
static bool follows_input(lam_replay *r, const lam_check *c)
{
	const lam_node *input = c->product->inputs[0];
	const float *x = lam_value(r, input, c->span.from), *got = lam_got(r, c->node);
	const float *want = lam_want(r, c->node, c->span.from);
	size_t width = c->node->width, rows[SAMPLE_ROWS], count = 0;
	float *errors = lam_alloc(SAMPLE_ROWS, width * sizeof *errors);
	for (size_t row = 0; row < r->rows && count < SAMPLE_ROWS; row++) {
		if (c->states[row] != LAM_ROW_SOUND)
			continue;
		r->compute.kernels->row->add(got + row * width, want + row * width, -1,
					     errors + count * width, width);
		rows[count++] = row;
	}
	double n = 0, sa = 0, sb = 0, saa = 0, sbb = 0, sab = 0;
	for (size_t i = 0; i < count; i++)
		for (size_t k = 0; k < i; k++, n++) {
			double a = cosine(x + rows[i] * input->width, x + rows[k] * input->width,
					  input->width);
			double b = cosine(errors + i * width, errors + k * width, width);
			sa += a, sb += b, saa += a * a, sbb += b * b, sab += a * b;
		}
	free(errors);
	double correlation = (n * sab - sa * sb) / sqrt((n * saa - sa * sa) * (n * sbb - sb * sb));
	bool varies = n * sbb - sb * sb > 0.1 * (n * saa - sa * sa);
	return count >= 5 && varies && correlation > fmin(0.75, 0.2 + 3 / sqrt(n));
}

void lam_read_signature(lam_replay *r, const lam_check *c, const lam_check *all, size_t count,
			lam_finding *f)
{
	size_t first = 0, broken = count_broken_rows(r, c, &first);
	const lam_type *type = c->product ? lam_matrix_type(c->product) : NULL;
	if (broken) {
		explain_broken(r, c, first, broken, f);
	} else if (type && type_fails(r, type, all, count)) {
		f->cause = "weights";
		f->detail =
			lam_arena_format(&r->report->arena,
					 "fails, as do the other ops that read %s: that type is "
					 "decoded wrongly, or the weights are another model's",
					 type->name);
	} else if (type && c->product->op == &lam_op_embed && nearly_all_rows_fail(r, c)) {
		f->cause = "weights";
		f->detail = "its rows are no token's: the engine has another table, or decodes it "
			    "wrongly";
	} else if (type && c->product->op == &lam_op_linear && nearly_all_rows_fail(r, c) &&
		   follows_input(r, c)) {
		f->cause = "weights";
		f->detail = "its error is a linear function of its input: the engine has another "
			    "matrix";
	}
}
