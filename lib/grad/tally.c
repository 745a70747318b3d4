#include "grad/tally.h"

#include <math.h>
#include <stdarg.h>

bool lam_slope_within(const lam_slope *s, double expected, double allowed)
{
	return isfinite(s->analytic) && fabs(s->analytic - expected) <= allowed;
}

lam_shape_words lam_slope_place(const lam_slope *s, const lam_tensor *operand)
{
	lam_shape_words words;
	size_t place[LAM_MAX_RANK] = { 0 }, rest = s->index;
	if (s->direction) {
		snprintf(words.text, sizeof words.text, " along direction %zu", s->index);
		return words;
	}
	for (int axis = operand->rank; axis--; rest /= operand->shape[axis])
		place[axis] = rest % operand->shape[axis];
	return lam_shape_text_of(place, operand->rank);
}

void lam_tally_fault(lam_tally *tally, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	if (!*tally->fault)
		vsnprintf(tally->fault, sizeof tally->fault, format, args);
	va_end(args);
}

/* How many times its allowance a slope is off. Two zeros make the dullest example. */
static double badness(const lam_slope *s)
{
	double off = fabs(s->analytic - s->numeric);
	if (off == 0)
		return s->numeric == 0 ? -1 : 0;
	return isfinite(off) ? off / s->allowed : INFINITY;
}

void lam_tally_add(lam_tally *tally, const lam_tensor *operand, const lam_slope *slopes,
		   size_t count)
{
	bool finite = true, any_analytic = false, any_numeric = false, any_telling = false;
	for (const lam_slope *s = slopes; s < slopes + count; s++) {
		bool wrong = lam_slope_is_wrong(s);
		finite &= isfinite(s->analytic) && isfinite(s->numeric);
		any_analytic |= s->analytic != 0;
		any_numeric |= s->numeric != 0;
		if (s->unresolved && !wrong) {
			tally->unresolved++;
			continue;
		}
		any_telling |= wrong || s->numeric != 0;
		tally->wrong += wrong;
		if (!tally->compared++ || badness(s) > badness(&tally->worst)) {
			tally->worst = *s;
			snprintf(tally->where, sizeof tally->where, "%.64s%s", operand->name,
				 lam_slope_place(s, operand).text);
		}
	}
	const char *fault = !finite			    ? "met a NaN or Inf"
			    : !any_analytic && !any_numeric ? "compared only zeros"
			    : !any_telling  ? "compared only zeros, or what noise drowns"
			    : !any_analytic ? "the gradient is all zeros"
					    : NULL;
	if (fault)
		lam_tally_fault(tally, "%s, for %s", fault, operand->name);
}

bool lam_tally_print(const lam_tally *tally, const char *name, FILE *out)
{
	bool passes = lam_tally_passes(tally);
	fprintf(out, "%s %-15s %zu compared", passes ? "PASS" : "FAIL", name, tally->compared);
	if (tally->wrong)
		fprintf(out, ", %zu wrong", tally->wrong);
	if (tally->unresolved)
		fprintf(out, ", %zu unresolved", tally->unresolved);
	if (tally->compared)
		fprintf(out, "; worst %s: analytic %.7g, numeric %.7g", tally->where,
			tally->worst.analytic, tally->worst.numeric);
	fprintf(out, "%s%s\n", *tally->fault ? "; " : "", tally->fault);
	return passes;
}
