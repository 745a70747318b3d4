/* report.c: the sums and choices that every form of a report shares. */
#include "compare/report.h"

const char *const lam_standing_names[] = { "agrees", "inherited", "introduced", "shape mismatch" };

void lam_report_free(lam_report *report)
{
	free(report->cells);
	free(report->findings);
	lam_lines_free(&report->notes);
	lam_arena_free(&report->arena);
}

static void mark(lam_cell *cell, const lam_row_mark *first, const lam_row_mark *worst)
{
	if (first && (cell->standing == LAM_AGREES || first->step < cell->first.step ||
		      (first->step == cell->first.step && first->position < cell->first.position)))
		cell->first = *first;
	if (!cell->rows || worst->error > cell->worst.error)
		cell->worst = *worst;
}

void lam_cell_add_row(lam_cell *cell, lam_row_mark row, bool bad)
{
	mark(cell, bad ? &row : NULL, &row);
	cell->rows++;
	cell->bad_rows += bad;
	if (bad)
		cell->standing = LAM_MAX(cell->standing, LAM_INTRODUCED);
}

void lam_cell_add(lam_cell *cell, const lam_cell *part)
{
	mark(cell, part->standing ? &part->first : NULL, &part->worst);
	lam_gap_add(&cell->gap, &part->gap);
	cell->rows += part->rows;
	cell->bad_rows += part->bad_rows;
	cell->standing = LAM_MAX(cell->standing, part->standing);
	if (!cell->shapes)
		cell->shapes = part->shapes;
}

void lam_report_find_first(lam_report *report)
{
	for (size_t i = 0; i < report->cell_count; i++) {
		const lam_cell *cell = &report->cells[i], *first = report->first;
		if (cell->standing && (!first || (cell->first.step < first->first.step &&
						  cell->label.gradient == first->label.gradient)))
			report->first = cell;
	}
}

/* Equal tokens alone show nothing about an engine. */
int lam_report_status(const lam_report *report)
{
	if (report->first)
		return LAM_EXIT_DIFFER;
	for (size_t i = 0; i < report->cell_count; i++)
		if (report->cells[i].rows && strcmp(report->cells[i].label.name, "tokens") != 0)
			return LAM_EXIT_OK;
	return LAM_EXIT_TROUBLE;
}

const char *lam_report_verdict(const lam_report *report)
{
	static const char *const names[] = { "match", "diverged", "inconclusive" };
	return names[lam_report_status(report)];
}

const char *lam_cell_name(const lam_cell *cell)
{
	static char name[LAM_MAX_NAME + 32];
	snprintf(name, sizeof name, "%s%s", cell->label.gradient ? "grad_" : "", cell->label.name);
	return name;
}

size_t lam_report_worst(const lam_report *report, const lam_cell *out[LAM_WORST_CELLS])
{
	size_t count = 0;
	for (size_t i = 0; i < report->cell_count; i++) {
		const lam_cell *cell = &report->cells[i];
		if (cell->worst.error == 0)
			continue;
		size_t at = count;
		count = LAM_MIN(count + 1, (size_t)LAM_WORST_CELLS);
		for (; at && out[at - 1]->worst.error < cell->worst.error; at--)
			if (at < count)
				out[at] = out[at - 1];
		if (at < count)
			out[at] = cell;
	}
	return count;
}

lam_layer_summary lam_report_layer(const lam_report *report, size_t index)
{
	const lam_cell *start = &report->cells[index], *end = report->cells + report->cell_count;
	lam_layer_summary summary = { .worst = start };
	for (const lam_cell *cell = start; cell < end && cell->layer == start->layer &&
					   cell->label.gradient == start->label.gradient;
	     cell++) {
		summary.count++;
		summary.diverged += cell->standing != LAM_AGREES;
		if (cell->worst.error > summary.worst->worst.error)
			summary.worst = cell;
		if (!summary.source && cell->standing >= LAM_INTRODUCED)
			summary.source = cell;
	}
	return summary;
}

lam_gap lam_report_total(const lam_report *report)
{
	lam_gap total = { 0 };
	for (size_t i = 0; i < report->cell_count; i++)
		lam_gap_add(&total, &report->cells[i].gap);
	return total;
}
