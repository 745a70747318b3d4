/* diagnose.c: measures every checkpoint, and then asks why of those that stand out. */
#include <math.h>

#include "base/progress.h"
#include "compare/mistakes/mistake.h"
#include "compare/replay/findings.h"
#include "compare/replay/tokens.h"
#include "text/ids.h"

/* Searches in vain, after which a label's other layers only borrow theories. */
enum { PATIENCE = 4, PATIENCE_WITH_NOISE = 1 };
enum { MAX_TOKENS = 1 << 20 };

static void report_misfit(lam_replay *r, const lam_node *node, const lam_checkpoint *c)
{
	lam_report *report = r->report;
	lam_row_mark mark = { c->step, c->position, INFINITY };
	const char *shapes = lam_arena_format(
		&report->arena, "%s against [%zu, %zu]",
		lam_shape_text_of(c->tensor->shape, c->tensor->rank).text, c->tokens, node->width);
	report->cells[report->cell_count++] =
		(lam_cell){ c->layer,	   c->label,	  LAM_MISSHAPEN,
			    .first = mark, .worst = mark, .shapes = shapes };
	report->misshapen++;
	lam_add_finding(
		r, c->layer,
		(lam_finding){ c->label.name, "unknown",
			       lam_arena_format(&report->arena,
						"has another shape than this model's: %s", shapes),
			       c->label.name, .position = c->position, .before = INFINITY,
			       .after = NAN });
}

static void check_tokens(lam_replay *r, const int32_t *given, size_t count)
{
	lam_cell cell = { 0 };
	const char *fault = lam_take_ids(r, given, count, &cell);
	if (cell.rows)
		r->report->cells[r->report->cell_count++] = cell;
	r->report->matched += lam_trace_find(r->trace, 0, "tokens").count;
	if (fault)
		lam_add_finding(
			r, 0,
			(lam_finding){ "tokens", "tokens", fault, "tokens",
				       .position = cell.first.position,
				       .before = (double)cell.bad_rows / (double)cell.rows });
}

static size_t measure(lam_replay *r, lam_check *checks)
{
	const lam_model *m = r->model;
	lam_progress progress = lam_progress_start("replaying", m->count);
	size_t count = 0;
	for (const lam_node *node = m->nodes; node < m->nodes + m->count && !r->failed; node++) {
		if (node == m->nodes || node->layer != node[-1].layer) {
			lam_forget(r, node->layer - 1);
			lam_adopt_conventions(r, node->layer);
		}
		if (lam_slot_of(r, node)->series.count)
			lam_check_start(r, &checks[count++], node);
		lam_progress_add(&progress, 1);
	}
	lam_progress_end(&progress);
	return count;
}

static double strain_of(const lam_replay *r, const lam_check *c)
{
	return lam_check_score(r, c, c->errors, r->rows).worst;
}

static bool is_open(const lam_replay *r, const lam_check *c)
{
	double strain = strain_of(r, c);
	return !c->theory.count && strain > LAM_STRAIN_QUIET && isfinite(strain);
}

/* The checks of one label, which differ only in their layer. */
typedef struct {
	lam_check **items;
	size_t count;
} group;

static int most_strained(const void *left, const void *right, void *replay)
{
	double a = strain_of(replay, *(lam_check *const *)left),
	       b = strain_of(replay, *(lam_check *const *)right);
	return (a < b) - (a > b);
}

/* The worst goes first, since it shows a parameter best. It is looked into even if it passes for
 * noise: a small mistake in every layer does. */
static void explain_group(lam_replay *r, group g)
{
	qsort_r(g.items, g.count, sizeof(lam_check *), most_strained, r);
	size_t in_vain = 0;
	for (size_t i = 0; i < g.count && !r->failed; i++) {
		lam_check *c = g.items[i];
		bool fails = lam_check_fails(r, c);
		if (!is_open(r, c) || in_vain >= (fails ? PATIENCE : PATIENCE_WITH_NOISE))
			continue;
		lam_forget(r, c->node->layer);
		if (!lam_search_mistakes(r, c)) {
			in_vain++;
			continue;
		}
		for (size_t k = 0; k < g.count; k++)
			if (is_open(r, g.items[k])) {
				lam_forget(r, g.items[k]->node->layer);
				lam_borrow_theory(r, g.items[k], c);
			}
	}
}

static void explain(lam_replay *r, lam_check *checks, size_t count)
{
	bool *done = lam_alloc(count, sizeof *done);
	group g = { lam_alloc(count, sizeof(lam_check *)) };
	lam_progress progress = lam_progress_start("explaining", count);
	for (size_t i = 0; i < count; i++) {
		g.count = 0;
		for (size_t k = i; k < count; k++)
			if (!done[k] && !strcmp(checks[k].node->label, checks[i].node->label)) {
				g.items[g.count++] = &checks[k];
				done[k] = true;
			}
		explain_group(r, g);
		lam_progress_add(&progress, g.count);
	}
	lam_progress_end(&progress);
	free(g.items);
	free(done);
}

static void diagnose(lam_replay *r)
{
	lam_check *checks = lam_arena_alloc(&r->arena, r->model->count, sizeof *checks);
	size_t count = measure(r, checks);
	lam_calibrate(r, checks, count);
	explain(r, checks, count);
	lam_calibrate(r, checks, count); /* without the mistakes that passed for noise */
	for (lam_check *c = checks; c < checks + count; c++) {
		if (c->theory.count || !lam_check_fails(r, c))
			continue;
		lam_forget(r, c->node->layer);
		c->rounded = lam_follows_rounding(r, c);
	}
	lam_report_checks(r, checks, count);
	lam_note_coverage(r, checks, count);
}

static bool lay_out(const lam_model *model, lam_trace *trace, size_t given, lam_err *err)
{
	if (trace->last_layer >= model->layers)
		return lam_fail(err, "%s: has a layer %d, where %s has %d layers",
				trace->source->path, trace->last_layer, model->source->path,
				model->layers);
	lam_trace_lay_out(trace, model->layers - 1, &(lam_trace_step){ 0, given }, 1);
	size_t tokens = 0;
	for (size_t i = 0; i < trace->step_count; i++)
		if ((tokens += trace->steps[i].tokens) > MAX_TOKENS)
			return lam_fail(err, "%s: has more than the %d tokens that can be replayed",
					trace->source->path, MAX_TOKENS);
	return true;
}

bool lam_diagnose(lam_model *model, lam_trace *trace, const char *tokens, lam_report *report,
		  lam_err *err)
{
	lam_replay r = { model, trace, report, .err = err };
	lam_ids_line given = { 0 };
	r.failed = (tokens && !lam_ids_read_file(tokens, model->settings->vocabulary, &given,
						 &r.arena, err)) ||
		   !lam_compute_start(&r.compute, 0, true, err);
	r.failed = r.failed || !lay_out(model, trace, given.count, err);
	report->replayed = true;
	report->rounding = "unknown";
	if (!r.failed) {
		report->cells = lam_alloc(model->count + 1, sizeof *report->cells);
		lam_model_load(model, 0, model->count);
		lam_replay_lay_out(&r, report_misfit);
		check_tokens(&r, given.ids, given.count);
		if (r.rows)
			diagnose(&r);
	}
	lam_forget(&r, -1);
	lam_compute_stop(&r.compute);
	lam_arena_free(&r.arena);
	return !r.failed;
}
