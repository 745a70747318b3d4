#include "compare/replay/findings.h"

#include <math.h>

#include "compare/mistakes/mistake.h"

lam_finding *lam_add_finding(lam_replay *r, int layer, lam_finding finding)
{
	lam_report *report = r->report;
	for (size_t i = 0; i < report->finding_count; i++) {
		lam_finding *f = &report->findings[i];
		if (!strcmp(f->label, finding.label) && !strcmp(f->detail, finding.detail)) {
			if (f->layers[f->layer_count - 1] < layer)
				f->layers[f->layer_count++] = layer;
			return NULL;
		}
	}
	/* The report outlives the model. */
	finding.label = lam_arena_format(&report->arena, "%s", finding.label);
	finding.layers = lam_arena_alloc(&report->arena, (size_t)r->model->layers + 1, sizeof(int));
	finding.layers[finding.layer_count++] = layer;
	report->findings = lam_resize(report->findings, report->finding_count + 1, sizeof finding);
	report->findings[report->finding_count] = finding;
	return &report->findings[report->finding_count++];
}

static bool is_wrong(const lam_replay *r, const lam_check *c)
{
	return lam_check_fails(r, c) ||
	       (c->theory.count &&
		lam_check_score(r, c, c->errors, r->rows).error > r->report->threshold);
}

/* A mistake can be sure even below the tolerance; its rows are those that replaying it mends. */
static bool is_bad_row(const lam_replay *r, const lam_check *c, size_t row)
{
	double strain = lam_check_strain(r, c, c->errors, row);
	if (c->errors[row] <= r->report->threshold)
		return false;
	return strain > c->tolerance || (c->theory.count && strain > LAM_STRAIN_QUIET &&
					 strain > 2 * lam_check_strain(r, c, c->residues, row));
}

static lam_cell cell_of(const lam_replay *r, const lam_check *c)
{
	lam_cell cell = { c->node->layer, lam_slot_of(r, c->node)->series.items->label,
			  .gap = c->gap };
	bool wrong = is_wrong(r, c);
	for (size_t row = 0; row < r->rows; row++) {
		bool bad = c->states[row] != LAM_ROW_ABSENT && is_bad_row(r, c, row);
		if (c->states[row] == LAM_ROW_ABSENT ||
		    (c->states[row] == LAM_ROW_TIED && bad && !wrong))
			continue;
		lam_cell_add_row(&cell,
				 (lam_row_mark){ r->steps[row], r->positions[row], c->errors[row] },
				 wrong && bad);
	}
	if (wrong && !cell.standing) {
		cell.standing = LAM_INTRODUCED;
		cell.first = cell.worst;
	}
	return cell;
}

static bool has_heads(const lam_node *node)
{
	return lam_label_side(node->label) || *node->label == 'v' || node->op == &lam_op_attention;
}

static void find_spread(lam_replay *r, const lam_check *c, lam_spread *spread)
{
	size_t width = c->node->width;
	const float *want = lam_want(r, c->node, c->span.from), *got = lam_got(r, c->node);
	double *shares = lam_alloc(width, sizeof *shares);
	for (size_t row = 0; row < r->rows; row++)
		if (c->states[row] != LAM_ROW_ABSENT && is_bad_row(r, c, row))
			lam_spread_add(spread, shares, r->positions[row], want + row * width,
				       got + row * width, width);
	lam_spread_finish(spread, shares, width,
			  has_heads(c->node) ? c->node->settings->head_size : 0);
	free(shares);
}

/* The first node that an edit changes. */
static const lam_node *place_of(const lam_check *c, const lam_edit *edit)
{
	size_t i = 0;
	while (!lam_edit_reaches(edit, c->span.nodes[i]))
		i++;
	return c->span.nodes[i];
}

static void add_findings(lam_replay *r, const lam_check *c, const lam_cell *cell,
			 const lam_check *all, size_t count)
{
	lam_forget(r, c->node->layer);
	lam_finding f = { cell->label.name,
			  "unknown",
			  "no known mistake explains it",
			  cell->label.name,
			  .position = cell->first.position,
			  .before = cell->worst.error,
			  .after = NAN };
	for (size_t i = 0; i < LAM_MAX(c->theory.count, 1); i++) {
		int layer = c->node->layer;
		if (c->theory.count) {
			const lam_edit *edit = &c->theory.edits[i];
			const lam_node *place = place_of(c, edit);
			layer = place->layer;
			f.label = lam_shown_label(r, place);
			f.cause = edit->mistake->cause;
			f.detail = lam_edit_text(edit, &r->report->arena);
			f.after = lam_check_score(r, c, c->residues, r->rows).error;
		} else {
			lam_read_signature(r, c, all, count, &f);
		}
		lam_finding *added = lam_add_finding(r, layer, f);
		if (added)
			find_spread(r, c, &added->spread);
	}
}

static const lam_node *node_of(const lam_model *model, int layer, const char *label)
{
	const lam_node *last = lam_model_find(model, layer, label);
	if (!last)
		return layer ? &model->nodes[model->count - 1] : model->nodes;
	return lam_node_origin(last);
}

static int cells_in_order(const void *left, const void *right, void *model)
{
	const lam_cell *a = left, *b = right;
	return (int)(node_of(model, a->layer, a->label.name) -
		     node_of(model, b->layer, b->label.name));
}

static int findings_in_order(const void *left, const void *right, void *model)
{
	const lam_finding *a = left, *b = right;
	int order = (int)(node_of(model, a->layers[0], a->label) -
			  node_of(model, b->layers[0], b->label));
	return order ? order : strcmp(a->detail, b->detail);
}

void lam_report_checks(lam_replay *r, lam_check *checks, size_t count)
{
	lam_report *report = r->report;
	for (const lam_check *c = checks; c < checks + count; c++) {
		if (!c->judged)
			continue;
		lam_cell *cell = &report->cells[report->cell_count++];
		*cell = cell_of(r, c);
		lam_series series = lam_slot_of(r, c->node)->series;
		for (const lam_checkpoint *p = series.items; p < series.items + series.count; p++) {
			size_t first = lam_row_at(r, p->position), judged = 0;
			for (size_t row = first; row < first + p->end - p->position; row++)
				judged += c->states[row] != LAM_ROW_ABSENT;
			report->matched += judged > 0;
			report->rows_not_compared += judged ? p->tokens - judged : 0;
		}
		report->rows_not_compared += c->judged - cell->rows;
		if (cell->standing)
			add_findings(r, c, cell, checks, count);
	}
	report->only_in[1] = r->trace->count - report->matched - report->misshapen;
	qsort_r(report->cells, report->cell_count, sizeof *report->cells, cells_in_order, r->model);
	if (report->findings)
		qsort_r(report->findings, report->finding_count, sizeof *report->findings,
			findings_in_order, r->model);
	lam_report_find_first(report);
}
