/* text.c: a report for a terminal. The answer comes last, where the eye lands. */
#include <math.h>

#include "compare/report.h"

static void print_text(FILE *out, const char *text, int width)
{
	lam_str_print(out, lam_str_of(text));
	fprintf(out, "%*s", LAM_MAX(width - (int)strlen(text), 0), "");
}

static const char *standing_of(const lam_report *report, const lam_cell *cell)
{
	bool wrong = report->replayed && cell->standing == LAM_INTRODUCED;
	return wrong ? "wrong" : lam_standing_names[cell->standing];
}

static void print_cells_heading(FILE *out, const char *title)
{
	fprintf(out, "\n%s\n  layer  %-18s %9s %9s %9s  position\n", title, "label", "error",
		"max-abs", "L2");
}

static void print_cell(const lam_report *report, const lam_cell *cell, FILE *out)
{
	fprintf(out, "  %5d  ", cell->layer);
	print_text(out, lam_cell_name(cell), 18);
	fprintf(out, " %9.2g %9.2g %9.2g  %8zu  %s\n", cell->worst.error, cell->gap.max_abs,
		sqrt(cell->gap.squares), cell->worst.position, standing_of(report, cell));
}

static void print_layers(const lam_report *report, FILE *out)
{
	fprintf(out, "\nby layer\n  layer  diverged      error  at\n");
	for (size_t i = 0; i < report->cell_count;) {
		lam_layer_summary layer = lam_report_layer(report, i);
		fprintf(out, "  %5d  %2zu of %-2zu  %9.2g  ", layer.worst->layer, layer.diverged,
			layer.count, layer.worst->worst.error);
		print_text(out, lam_cell_name(layer.worst), layer.diverged ? 18 : 0);
		if (layer.source) {
			fputs("  introduced at ", out);
			print_text(out, lam_cell_name(layer.source), 0);
		}
		fputs(layer.diverged && !layer.source ? "  inherited\n" : "\n", out);
		i += layer.count;
	}
}

static void print_tables(const lam_report *report, FILE *out)
{
	print_layers(report, out);
	const lam_cell *worst[LAM_WORST_CELLS];
	size_t count = lam_report_worst(report, worst);
	if (count)
		print_cells_heading(out, "worst checkpoints");
	for (size_t i = 0; i < count; i++)
		print_cell(report, worst[i], out);
}

static void print_top(FILE *out, const char *name, const lam_top *top, bool shares)
{
	if (!top->count)
		return;
	fprintf(out, "  worst %s:", name);
	for (size_t i = 0; i < LAM_MIN(top->count, (size_t)5); i++)
		fprintf(out, shares ? "%s %zu (%.3g%%)" : "%s %zu (%.2g)", i ? "," : "",
			top->items[i].index, top->items[i].value * (shares ? 100 : 1));
	fputc('\n', out);
}

static void print_spread(FILE *out, const lam_spread *spread)
{
	print_top(out, "rows", &spread->rows, false);
	print_top(out, "heads", &spread->heads, true);
	print_top(out, "channels", &spread->channels, true);
}

static void print_finding(const lam_finding *f, FILE *out)
{
	fprintf(out, "layer %d, %s", f->layers[0], f->label);
	if (f->layer_count > 1)
		fprintf(out, ", and %zu more layer%s", f->layer_count - 1,
			f->layer_count > 2 ? "s" : "");
	fprintf(out, ": %s: ", f->cause);
	print_text(out, f->detail, 0);
	fprintf(out, "; error %.2g", f->before);
	if (strcmp(f->seen, f->label) != 0)
		fprintf(out, " at %s", f->seen);
	if (!isnan(f->after))
		fprintf(out, ", with that mistake %.1g", f->after);
	fputc('\n', out);
	if (isnan(f->after))
		print_spread(out, &f->spread);
}

static void print_first(const lam_report *report, FILE *out)
{
	const lam_cell *cell = report->first;
	fprintf(out, "first divergence: step %zu, layer %d, ", cell->first.step, cell->layer);
	print_text(out, lam_cell_name(cell), 0);
	fprintf(out, ", position %zu: ", cell->first.position);
	if (cell->shapes)
		fprintf(out, "shape %s\n", cell->shapes);
	else if (strcmp(cell->label.name, "tokens") == 0)
		fprintf(out, "%zu of %zu ids differ\n", cell->bad_rows, cell->rows);
	else if (isinf(cell->first.error))
		fprintf(out, "NaN or Inf; %zu of %zu rows differ\n", cell->bad_rows, cell->rows);
	else
		fprintf(out, "error %.2g; %zu of %zu rows differ\n", cell->first.error,
			cell->bad_rows, cell->rows);
	if (!report->replayed && strcmp(cell->label.name, "tokens") != 0)
		print_spread(out, &report->spread);
}

static void print_counts(const lam_report *report, FILE *out)
{
	lam_gap total = lam_report_total(report);
	if (report->replayed)
		fprintf(out,
			"checkpoints: %zu replayed, %zu not replayed, %zu shape mismatch\n"
			"NaN: %zu; Inf: %zu\nrounding: %s\n",
			report->matched, report->only_in[1], report->misshapen, total.nans[1],
			total.infinities[1], report->rounding);
	else
		fprintf(out,
			"checkpoints: %zu matched, %zu only in A, %zu only in B, %zu shape "
			"mismatch\n"
			"NaN: %zu in A, %zu in B; Inf: %zu in A, %zu in B\n",
			report->matched, report->only_in[0], report->only_in[1], report->misshapen,
			total.nans[0], total.nans[1], total.infinities[0], total.infinities[1]);
	if (report->rows_not_compared)
		fprintf(out, "rows not compared: %zu\n", report->rows_not_compared);
	for (size_t i = 0; i < report->notes.count; i++) {
		fputs("note: ", out);
		print_text(out, report->notes.items[i], 0);
		fputc('\n', out);
	}
}

void lam_report_text(const lam_report *report, int layer, FILE *out)
{
	print_counts(report, out);
	if (!report->replayed && report->cell_count)
		print_tables(report, out);
	if (layer >= 0)
		print_cells_heading(out, "the layer's chain");
	for (size_t i = 0; i < report->cell_count; i++)
		if (report->cells[i].layer == layer)
			print_cell(report, &report->cells[i], out);

	fputc('\n', out);
	if (report->first)
		print_first(report, out);
	for (size_t i = 0; i < report->finding_count; i++)
		print_finding(&report->findings[i], out);
	if (lam_report_status(report) != LAM_EXIT_OK)
		fprintf(out, "%s\n", lam_report_verdict(report));
	else if (report->replayed)
		fputs("match: every op agrees, within this engine's rounding\n", out);
	else
		fprintf(out, "match: every row agrees within %g\n", report->threshold);
}
