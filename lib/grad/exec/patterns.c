/* patterns.c: each guess predicts the wrong gradient from the true one, or repairs it, and is
 * believed if that holds in every cell that was measured. */
#include <math.h>

#include "grad/exec/subject.h"

typedef struct {
	lam_subject *subject;
	const lam_tensor *input;
	const lam_slope *slopes;
	size_t cells; /* the slopes of directions come after these */
} evidence;

static bool near(const lam_slope *s, double value, double expected)
{
	return fabs(value - expected) <= 2 * s->allowed;
}

static bool scaled_by(const evidence *e, double factor)
{
	for (const lam_slope *s = e->slopes; s < e->slopes + e->cells; s++)
		if (!lam_slope_within(s, factor * s->numeric, fmax(fabs(factor), 1) * s->allowed))
			return false;
	return true;
}

static bool differs_in_sign_alone(const evidence *e)
{
	for (const lam_slope *s = e->slopes; s < e->slopes + e->cells; s++)
		if (!near(s, fabs(s->analytic), fabs(s->numeric)))
			return false;
	return true;
}

/* Where a cell goes when each matrix of that shape is transposed. */
static size_t across(size_t cell, size_t rows, size_t cols)
{
	size_t within = cell % (rows * cols);
	return cell - within + within % cols * rows + within / cols;
}

/* Whether a gradient is right when it is read so. With one row, it is read as it is. */
static bool right_across(const evidence *e, const double *gradient, size_t rows, size_t cols)
{
	for (const lam_slope *s = e->slopes; s < e->slopes + e->cells; s++)
		if (!near(s, gradient[across(s->index, rows, cols)], s->numeric))
			return false;
	return true;
}

static size_t extent(const lam_tensor *t, int from_last)
{
	return t->rank > from_last ? t->shape[t->rank - 1 - from_last] : 1;
}

static void transpose_squares(float *values, size_t count, size_t side)
{
	for (size_t i = 0; i < count; i++) {
		size_t j = across(i, side, side);
		if (i < j) {
			float kept = values[i];
			values[i] = values[j];
			values[j] = kept;
		}
	}
}

/* A square operand that is used the wrong way round shows when it is handed over that way. */
static bool try_operands(const evidence *e, const char **pattern, lam_err *err)
{
	lam_subject *s = e->subject;
	for (size_t k = 0; k <= s->count && !*pattern; k++) {
		const lam_tensor *t = &s->records[k];
		size_t side = extent(t, 0);
		if (side < 2 || side != extent(t, 1) || t->type->kind != LAM_FLOAT)
			continue;
		lam_tensor shape;
		double *gradient;
		transpose_squares(lam_subject_values(s, k), t->count, side);
		bool ok = lam_subject_backward(s, (size_t)(e->input - s->records), &shape,
					       &gradient, err);
		transpose_squares(lam_subject_values(s, k), t->count, side);
		if (!ok)
			return false;
		if (shape.count == e->input->count && right_across(e, gradient, 1, 1))
			*pattern = lam_arena_format(
				&s->arena, "transposed: it is right if given the transpose of %s",
				t->name);
	}
	return true;
}

/* Whether what is lacking is, in each run of cells, a multiple of `term`, or else of ones. */
static bool lacks(const evidence *e, const float *term, size_t run)
{
	for (const lam_slope *row = e->slopes; row < e->slopes + e->cells; row += run) {
		double along = 0, squares = 0, loosest = 0;
		for (const lam_slope *s = row; s < row + run; s++) {
			double value = term ? term[s->index] : 1;
			along += (s->numeric - s->analytic) * value;
			squares += value * value;
			loosest = fmax(loosest, s->unresolved ? 0 : s->allowed);
		}
		double multiple = squares > 0 ? along / squares : 0;
		for (const lam_slope *s = row; s < row + run; s++)
			if (!lam_slope_within(s,
					      s->numeric - multiple * (term ? term[s->index] : 1),
					      2 * s->allowed + loosest))
				return false;
	}
	return true;
}

static const char *missing_term(const evidence *e)
{
	enum { LEAST_RUN = 3 }; /* anything is a multiple of a shorter one */
	lam_subject *s = e->subject;
	size_t count = e->input->count, run = e->cells == count ? extent(e->input, 0) : e->cells;
	if (run < LEAST_RUN)
		return NULL;
	if (lacks(e, NULL, run))
		return "missing term: one that is constant in each row";
	for (size_t k = 0; k <= s->count; k++)
		if (s->records[k].count == count && s->records[k].type->kind == LAM_FLOAT &&
		    lacks(e, lam_subject_values(s, k), run))
			return lam_arena_format(&s->arena,
						"missing term: in each row, a multiple of %s",
						s->records[k].name);
	if (s->records[s->count].count != count)
		return NULL;
	float *output = lam_arena_alloc(&s->arena, count, sizeof *output);
	for (size_t i = 0; i < count; i++)
		output[i] = (float)s->output[i];
	return lacks(e, output, run) ? "missing term: in each row, a multiple of the output" : NULL;
}

typedef struct {
	double both, analytic, numeric; /* sums of products */
	size_t resolved, wrong, wrong_zeros;
} summary;

static summary summarize(const evidence *e)
{
	summary sum = { 0 };
	for (const lam_slope *s = e->slopes; s < e->slopes + e->cells; s++) {
		bool wrong = lam_slope_is_wrong(s);
		if (s->unresolved && !wrong)
			continue;
		sum.both += s->analytic * s->numeric;
		sum.analytic += s->analytic * s->analytic;
		sum.numeric += s->numeric * s->numeric;
		sum.resolved += wrong || s->numeric != 0;
		sum.wrong += wrong;
		sum.wrong_zeros += wrong && s->analytic == 0;
	}
	return sum;
}

static const char *plain_pattern(const evidence *e, const summary *sum, const double *gradient)
{
	size_t rows = extent(e->input, 1), cols = extent(e->input, 0);
	double factor = sum->both / sum->numeric;
	if (sum->analytic == 0)
		return "missing term: there is no gradient at all";
	if (scaled_by(e, -1))
		return "sign: every cell is negated";
	if (scaled_by(e, factor))
		return lam_arena_format(&e->subject->arena,
					"constant factor: %.4g times what it should be", factor);
	if (differs_in_sign_alone(e))
		return "sign: the wrong cells are negated";
	if (right_across(e, gradient, rows, cols) || right_across(e, gradient, cols, rows))
		return "transposed: rows and columns are exchanged";
	return sum->wrong_zeros == sum->wrong ? "missing term: the wrong cells are zero" : NULL;
}

bool lam_subject_pattern(lam_subject *s, size_t input, const double *gradient,
			 const lam_slope *slopes, size_t count, const char **pattern, lam_err *err)
{
	evidence e = { s, &s->records[input], slopes };
	while (e.cells < count && !slopes[e.cells].direction)
		e.cells++;
	summary sum = summarize(&e);
	*pattern = NULL;
	if (!sum.wrong || !isfinite(sum.both))
		return true;
	*pattern = plain_pattern(&e, &sum, gradient);
	if (!try_operands(&e, pattern, err))
		return false;
	if (!*pattern)
		*pattern = missing_term(&e);
	if (!*pattern && 2 * sum.wrong > sum.resolved &&
	    sum.both > 0.5 * sqrt(sum.analytic * sum.numeric))
		*pattern = "missing term, perhaps: most cells are off, but follow the true "
			   "gradient in part";
	return true;
}
