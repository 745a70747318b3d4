/* differences.c: slopes of a function whose precision and smoothness nobody has told us.
 *
 * Five points give three estimates: from the left, from the right, and a better one from both. How
 * far they part is the doubt. Noise and curvature both show in it, and so does a kink, which leaves
 * one side clean. The step is the one with the least doubt on a few probes. Steps are short binary
 * fractions, so that taking one rounds next to nothing. */
#include <math.h>

#include "base/doubles.h"
#include "base/progress.h"
#include "grad/exec/subject.h"

enum { ALL_CELLS = 4096, SOME_CELLS = 256, DIRECTIONS = 16, PROBES = 7, RUNGS = 16 };

#define NEAR 0.375 /* the inner points, as a share of the step */
#define RESOLVED 8e-3
#define OF_CELL 1e-3
#define OF_LARGEST 1e-5 /* for rounding in the backward pass */

typedef struct {
	lam_subject *subject;
	float *x, *original;
	size_t count;
	double size, largest; /* the input's root mean square; the gradient's largest cell */
	double step, noise;   /* and the usual doubt there, times the step */
	double reach;	      /* the least length of the output that rounding is reckoned with */
	lam_err *err;
} gauge;

typedef struct {
	double slope, doubt, rounding;
} estimate;

static double component(const gauge *g, const lam_slope *s, size_t i)
{
	return lam_seeded_sign(g->subject->seed * DIRECTIONS + s->index, i);
}

/* The loss's change over the distance, and the length of the part of the output that changed. */
static bool secant(const gauge *g, const lam_slope *s, double distance, double *slope,
		   double *length)
{
	lam_subject *subject = g->subject;
	size_t first = s->direction ? 0 : s->index, count = s->direction ? g->count : 1;
	for (size_t i = first; i < first + count; i++)
		g->x[i] = (float)(g->original[i] +
				  distance * (s->direction ? component(g, s, i) : 1));
	bool ok = lam_subject_forward(subject, g->err);
	memcpy(g->x + first, g->original + first, count * sizeof *g->x);

	const float *weights = lam_subject_values(subject, subject->count);
	size_t outputs = subject->records[subject->count].count;
	double change = 0, changed = 0, all = 0;
	for (size_t i = 0; i < outputs; i++) {
		double now = subject->moved[i], before = subject->output[i];
		change += weights[i] * (now - before);
		changed += now != before ? before * before : 0;
		all += before * before;
	}
	*slope = change / distance;
	*length = fmax(*length, sqrt(changed > 0 ? changed : all / (double)outputs));
	return ok;
}

static bool estimate_at(const gauge *g, const lam_slope *s, double step, estimate *e)
{
	static const double points[] = { -1, -NEAR, NEAR, 1 };
	double d[4], length = g->reach;
	for (size_t i = 0; i < LAM_COUNT(points); i++)
		if (!secant(g, s, points[i] * step, &d[i], &length))
			return false;
	double left = (d[1] - NEAR * d[0]) / (1 - NEAR), right = (d[2] - NEAR * d[3]) / (1 - NEAR);
	e->slope = (d[1] + d[2] - NEAR * NEAR * (d[0] + d[3])) / (2 - 2 * NEAR * NEAR);
	e->doubt =
		isfinite(e->slope) ? fmax(fabs(left - e->slope), fabs(right - e->slope)) : INFINITY;
	e->rounding = 3 * g->subject->epsilon * length / step;
	return true;
}

static bool choose_step(gauge *g, const lam_slope *slopes, size_t count)
{
	size_t probes = LAM_MIN(count, (size_t)PROBES);
	double least = INFINITY, step = ldexp(0.25, ilogb(fmax(g->size, 1)));
	g->step = ldexp(1, ilogb(g->size) - 7);
	g->noise = 0;
	for (int rung = 0; rung < RUNGS && step > g->size * 0x1p-21; rung++, step /= 4) {
		double doubts[PROBES], doubt = 0, signal = 0;
		for (size_t i = 0; i < probes; i++) {
			estimate e;
			/* The odd stride keeps the probes out of any one column. */
			if (!estimate_at(g, &slopes[(i * (count / probes | 1)) % count], step, &e))
				return false;
			doubts[i] = e.doubt;
			doubt += e.doubt + e.rounding;
			signal += fabs(e.slope);
		}
		lam_sort_doubles(doubts, probes);
		if (doubt / signal < least) {
			least = doubt / signal;
			g->step = step;
			g->noise = doubts[probes / 2] * step;
		}
	}
	return true;
}

static bool measure_at(const gauge *g, double step, lam_slope *s)
{
	estimate e;
	if (!estimate_at(g, s, step, &e))
		return false;
	s->numeric = e.slope;
	s->allowed = 2 * (e.doubt + g->noise / step) + e.rounding + OF_CELL * fabs(e.slope) +
		     OF_LARGEST * g->largest;
	s->unresolved = s->allowed > RESOLVED * fabs(e.slope) && (e.slope != 0 || s->analytic != 0);
	return true;
}

/* What seems wrong must seem so twice more, since a doubt can come out small by chance. And a large
 * output may have rounded its change away, so a long step first finds all that the cell reaches. */
static bool confirm(gauge g, double step, lam_slope *s)
{
	static const double nearby[] = { 0.625, 1.375 };
	double ignored;
	if (!secant(&g, s, g.size, &ignored, &g.reach) ||
	    !secant(&g, s, -g.size, &ignored, &g.reach))
		return false;
	for (size_t i = 0; i < LAM_COUNT(nearby) && lam_slope_is_wrong(s); i++) {
		lam_slope other = *s;
		if (!measure_at(&g, step * nearby[i], &other))
			return false;
		if (!lam_slope_is_wrong(&other))
			*s = other;
	}
	return true;
}

/* A cell in doubt gets other steps. */
static bool measure(const gauge *g, lam_slope *s)
{
	static const double further[] = { 0.125, 8, 0x1p-7 };
	double step = g->step;
	if (!measure_at(g, step, s))
		return false;
	for (size_t i = 0; i < LAM_COUNT(further); i++) {
		lam_slope other = *s;
		if (isfinite(s->numeric) && (!s->unresolved || lam_slope_is_wrong(s)))
			break;
		if (!measure_at(g, g->step * further[i], &other))
			return false;
		/* A longer step may have passed over what made the doubt, so it has to agree. */
		if (!isfinite(s->numeric) ||
		    (other.allowed < s->allowed && fabs(other.numeric - s->numeric) <= s->allowed))
			*s = other, step = g->step * further[i];
	}
	return !lam_slope_is_wrong(s) || confirm(*g, step, s);
}

static bool measure_all(gauge *g, lam_slope *slopes, size_t count)
{
	lam_progress progress = lam_progress_start("differences", count);
	bool ok = !count || choose_step(g, slopes, count);
	for (size_t i = 0; ok && i < count; i++) {
		ok = measure(g, &slopes[i]);
		lam_progress_add(&progress, 1);
	}
	lam_progress_end(&progress);
	return ok;
}

/* Of a large input, one cell from each of as many equal runs. */
static void plan(const gauge *g, const double *gradient, lam_slope *slopes, size_t cells,
		 size_t count)
{
	for (size_t i = 0; i < cells; i++) {
		size_t first = i * g->count / cells, run = (i + 1) * g->count / cells - first;
		slopes[i].index = first + (size_t)(lam_seeded(g->subject->seed, i) * (double)run);
		slopes[i].analytic = gradient[slopes[i].index];
	}
	for (lam_slope *s = slopes + cells; s < slopes + count; s++) {
		*s = (lam_slope){ .index = (size_t)(s - slopes) - cells, .direction = true };
		for (size_t i = 0; i < g->count; i++)
			s->analytic += gradient[i] * component(g, s, i);
	}
}

bool lam_subject_slopes(lam_subject *s, size_t input, const double *gradient, lam_slope **slopes,
			size_t *count, lam_err *err)
{
	gauge g = { s, lam_subject_values(s, input), .count = s->records[input].count, .err = err };
	g.original = lam_arena_alloc(&s->arena, g.count, sizeof *g.original);
	for (size_t i = 0; i < g.count; i++) {
		g.original[i] = g.x[i];
		g.size += isfinite(g.x[i]) ? (double)g.x[i] * g.x[i] / (double)g.count : 0;
		g.largest = isfinite(gradient[i]) ? fmax(g.largest, fabs(gradient[i])) : g.largest;
	}
	g.size = g.size > 0 ? sqrt(g.size) : 1;

	size_t cells = g.count <= ALL_CELLS ? g.count : SOME_CELLS;
	*count = cells + (cells < g.count ? DIRECTIONS : 0);
	*slopes = lam_arena_alloc(&s->arena, *count, sizeof **slopes);
	plan(&g, gradient, *slopes, cells, *count);
	return measure_all(&g, *slopes, cells) && measure_all(&g, *slopes + cells, *count - cells);
}
