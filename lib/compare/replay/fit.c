#include "compare/replay/fit.h"

#include <math.h>

enum { MAX_STEPS = 12 };

static lam_candidate judge(const lam_fitting *f, lam_theory theory, const float *values)
{
	lam_check_errors(f->replay, f->check, values, f->to, f->errors);
	return (lam_candidate){ theory, lam_check_score(f->replay, f->check, f->errors, f->to) };
}

lam_candidate lam_fit_try(const lam_fitting *f, lam_theory theory)
{
	return judge(f, theory, lam_run_theory(f->replay, &f->check->span, &theory, f->to));
}

static lam_theory with_value(lam_theory theory, size_t edit, double value)
{
	theory.edits[edit].value = value;
	return theory;
}

/* Strides double while they help. */
static void climb(const lam_fitting *f, lam_candidate *best, size_t edit)
{
	for (int direction = -1; direction <= 1; direction += 2)
		for (double stride = 1; stride >= 1;) {
			double value = best->theory.edits[edit].value + direction * stride;
			lam_candidate next = lam_fit_try(f, with_value(best->theory, edit, value));
			bool better = next.score.rms < best->score.rms;
			*best = better ? next : *best;
			stride *= better ? 2 : 0.5;
		}
}

static double between(lam_fit fit, double a, double b, double t)
{
	return fit == LAM_LINEAR ? a + t * (b - a) : a * exp(fmax(fmin(t * log(b / a), 1), -1));
}

/* The secant method on the whole residual: the next value is where the line through the last two
 * results passes closest to the engine's. */
static void descend(const lam_fitting *f, lam_candidate *best, size_t edit)
{
	lam_replay *r = f->replay;
	const lam_check *c = f->check;
	const lam_edit *e = &best->theory.edits[edit];
	size_t first = c->span.from * c->node->width,
	       size = (f->to * c->node->width - first) * sizeof(float);
	float *base = lam_alloc(f->to, c->node->width * sizeof *base);
	memcpy(base + first, lam_run_theory(r, &c->span, &best->theory, f->to) + first, size);
	double value = e->mistake->fit == LAM_LINEAR ? e->value + 0.3 * fmax(fabs(e->value), e->own)
						     : e->value * 1.01;
	for (int step = 0, misses = 0; step < MAX_STEPS && misses < 3 && isfinite(value); step++) {
		lam_theory theory = with_value(best->theory, edit, value);
		const float *next = lam_run_theory(r, &c->span, &theory, f->to),
			    *got = lam_got(r, c->node);
		double t = lam_check_dot(r, c, (const float *[]){ got, base, next, base }, f->to) /
			   lam_check_dot(r, c, (const float *[]){ next, base, next, base }, f->to);
		lam_candidate tried = judge(f, theory, next);
		value = between(e->mistake->fit, e->value, value, t);
		misses += !(tried.score.rms < 0.98 * best->score.rms);
		if (tried.score.rms < best->score.rms) {
			*best = tried;
			memcpy(base + first, next + first, size);
		}
	}
	free(base);
}

void lam_fit_value(const lam_fitting *f, lam_candidate *best, size_t edit)
{
	lam_fit fit = best->theory.edits[edit].mistake->fit;
	if (fit == LAM_WHOLE)
		climb(f, best, edit);
	else if (fit != LAM_FIXED && isfinite(best->score.rms))
		descend(f, best, edit);
}

void lam_fit_round(const lam_fitting *f, lam_candidate *best, size_t edit)
{
	const lam_edit *e = &best->theory.edits[edit];
	for (int digits = 1; e->mistake->fit >= LAM_LINEAR && digits <= 6; digits++) {
		char text[32];
		snprintf(text, sizeof text, "%.*g", digits, e->value);
		lam_candidate rounder =
			lam_fit_try(f, with_value(best->theory, edit, strtod(text, NULL)));
		if (rounder.score.rms <= 1.1 * best->score.rms + LAM_STRAIN_QUIET / 20) {
			*best = rounder;
			return;
		}
	}
}
