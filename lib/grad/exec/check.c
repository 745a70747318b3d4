/* check.c: a tally for each of a program's inputs. */
#include <math.h>

#include "grad/exec.h"
#include "grad/exec/subject.h"

enum { LISTED = 8 };

typedef struct {
	lam_tally tally;
	lam_slope *slopes;
	size_t count;
	const char *pattern;
} finding;

static bool all_finite(const double *values, size_t count)
{
	bool finite = true;
	for (size_t i = 0; i < count; i++)
		finite &= isfinite(values[i]) != 0;
	return finite;
}

/* Axes of one cell do not count, and a flat gradient is taken in row-major order. */
static bool shape_fits(const lam_tensor *input, const lam_tensor *gradient)
{
	int axis = 0;
	for (int i = 0; gradient->rank > 1 && i < gradient->rank; i++) {
		while (axis < input->rank && input->shape[axis] == 1)
			axis++;
		if (gradient->shape[i] != 1 &&
		    (axis == input->rank || gradient->shape[i] != input->shape[axis++]))
			return false;
	}
	return gradient->count == input->count;
}

static bool examine(lam_subject *s, size_t index, finding *f, lam_err *err)
{
	const lam_tensor *input = &s->records[index];
	lam_tensor given;
	double *gradient;
	if (!all_finite(s->output, s->records[s->count].count)) {
		lam_tally_fault(&f->tally, "met a NaN or Inf in the output");
		return true;
	}
	if (!lam_subject_backward(s, index, &given, &gradient, err))
		return false;
	if (!shape_fits(input, &given))
		lam_tally_fault(&f->tally, "the gradient is %s, and the input %s",
				lam_shape_text_of(given.shape, given.rank).text,
				lam_shape_text_of(input->shape, input->rank).text);
	if (given.count != input->count)
		return true;
	if (!lam_subject_slopes(s, index, gradient, &f->slopes, &f->count, err))
		return false;
	lam_tally_add(&f->tally, input, f->slopes, f->count);
	return lam_subject_pattern(s, index, gradient, f->slopes, f->count, &f->pattern, err);
}

static void print_details(const finding *f, const lam_tensor *input, FILE *out)
{
	size_t listed = 0;
	if (f->pattern)
		fprintf(out, "  pattern: %s\n", f->pattern);
	for (size_t i = 0; i < f->count && listed < LISTED; i++) {
		const lam_slope *s = &f->slopes[i];
		if (!lam_slope_is_wrong(s))
			continue;
		fprintf(out, "  %s%s: analytic %.7g, numeric %.7g, allowed %.2g\n", input->name,
			lam_slope_place(s, input).text, s->analytic, s->numeric, s->allowed);
		listed++;
	}
	if (f->tally.wrong > listed)
		fprintf(out, "  and %zu more\n", f->tally.wrong - listed);
}

static bool check_input(lam_exec *job, lam_subject *s, size_t index, FILE *out, lam_err *err)
{
	const lam_tensor *input = &s->records[index];
	finding f = { 0 };
	if (!examine(s, index, &f, err))
		return false;
	const char *name = lam_arena_format(&s->arena, "input %zu (%s)", index + 1, input->name);
	++*(lam_tally_print(&f.tally, name, out) ? &job->passed : &job->failed);
	print_details(&f, input, out);
	fflush(out);
	return true;
}

bool lam_exec_check(lam_exec *job, FILE *out, lam_err *err)
{
	lam_subject s = { .seed = job->seed };
	bool ok = true;
	for (size_t i = 0; ok && i < job->paths.count; i++)
		ok = lam_subject_read(&s, job->paths.items[i], err);
	ok = ok && lam_subject_start(&s, job->command, job->timeout, err);
	for (size_t i = 0; ok && i < s.count; i++)
		ok = s.records[i].type->kind != LAM_FLOAT || check_input(job, &s, i, out, err);
	lam_subject_free(&s);
	return ok && (job->passed + job->failed ||
		      lam_fail(err, "%s: integers have no gradient to check", job->paths.items[0]));
}
