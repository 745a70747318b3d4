/* html.c: a report as one page that needs no script and no other file. */
#include <math.h>

#include "compare/report.h"

enum { MAX_LABELS = 64, PLOT_WIDTH = 900, PLOT_HEIGHT = 128, DECADES = 8 };

static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1f2933;background:#fff;max-width:960px;"
	"margin:24px auto;padding:0 16px}h1{font-size:22px;margin:0}h2{font-size:16px;"
	"margin:20px 0 6px}p{margin:4px 0}.dim{color:#616e7c;font-size:13px;overflow-wrap:anywhere}"
	".match{color:#1a7f4b}.diverged,.inconclusive{color:#b42318}"
	".finding{border-left:4px solid #b42318;background:#fef3f2;padding:6px 12px;margin:8px 0}"
	".scroll{overflow-x:auto}.map{border-spacing:1px;font-size:11px;line-height:13px;width:100%"
	"}"
	".map th{font-weight:400;color:#52606d;padding:0}.map td{min-width:12px;padding:0}"
	".map th:first-child{text-align:right;padding-right:6px;width:1%;white-space:nowrap}"
	".source{box-shadow:inset 0 0 0 1px #000}.key{padding:1px 9px;font-size:12px}"
	"svg{width:100%}svg text{font-size:11px;fill:#616e7c}.tops{display:flex;gap:32px;"
	"flex-wrap:wrap;font-size:13px}.tops table{border-spacing:6px 0;align-self:start}"
	".tops th{text-align:left}.bar{background:#d9534f;height:9px}";

static void print_text(FILE *out, const char *text)
{
	for (size_t n; *text; text += n + !!text[n]) {
		n = strcspn(text, "<>&\"'");
		lam_str_print(out, (lam_str){ text, n });
		if (text[n])
			fprintf(out, "&#%d;", text[n]);
	}
}

/* From 0 at an error of 1e-8 to 1 at an error of 1. */
static double height_of(double error)
{
	return fmin(fmax(1 + log10(error) / DECADES, 0), 1);
}

/* Blue for what agrees and yellow to red for what does not, each darker as the error grows. */
static void print_colour(FILE *out, double error, bool agrees)
{
	double h = height_of(error), heat = fmax(2 * h - 1, 0);
	if (agrees)
		fprintf(out, "background:hsl(205 60%% %.0f%%)", 95 - 36 * h);
	else
		fprintf(out, "background:hsl(%.0f 90%% %.0f%%)", 52 - 48 * heat, 72 - 24 * heat);
}

static void print_finding(const lam_finding *f, FILE *out)
{
	fprintf(out, "<div class=finding><b>layer %d, %s</b>", f->layers[0], f->label);
	if (f->layer_count > 1)
		fprintf(out, " and %zu more", f->layer_count - 1);
	fprintf(out, " &middot; <b>%s</b>: ", f->cause);
	print_text(out, f->detail);
	fprintf(out, "<div class=dim>error %.2g at %s, from position %zu", f->before, f->seen,
		f->position);
	if (!isnan(f->after))
		fprintf(out, "; replayed with that mistake, %.1g", f->after);
	fputs("</div></div>\n", out);
}

static void print_verdict(const lam_report *report, FILE *out)
{
	const char *verdict = lam_report_verdict(report);
	fprintf(out, "<h1>bisect-diff: <span class=%s>%s</span></h1>\n<p class=dim>", verdict,
		verdict);
	print_text(out, report->paths[1]);
	fputs(report->replayed ? ", replayed with " : " (B) against ", out);
	print_text(out, report->paths[0]);
	if (report->replayed)
		fprintf(out, " &middot; %zu checkpoints &middot; rounding: %s</p>\n",
			report->matched, report->rounding);
	else
		fprintf(out,
			" (A) &middot; %zu matched, %zu only in A, %zu only in B, %zu shape "
			"mismatch &middot; threshold %g</p>\n",
			report->matched, report->only_in[0], report->only_in[1], report->misshapen,
			report->threshold);
	for (size_t i = 0; i < report->finding_count; i++)
		print_finding(&report->findings[i], out);
	const lam_cell *first = report->first;
	if (first && !report->replayed) {
		fprintf(out, "<div class=finding>First divergence: <b>layer %d, ", first->layer);
		print_text(out, lam_cell_name(first));
		fprintf(out, "</b>, step %zu, position %zu: ", first->first.step,
			first->first.position);
		if (first->shapes)
			fprintf(out, "shape %s</div>\n", first->shapes);
		else
			fprintf(out, "error %.2g</div>\n", first->first.error);
	}
}

static bool same_label(const lam_cell *a, const lam_cell *b)
{
	return a->label.gradient == b->label.gradient && !strcmp(a->label.name, b->label.name);
}

static int by_label(const void *left, const void *right)
{
	const lam_cell *a = *(const void *const *)left, *b = *(const void *const *)right;
	return lam_label_order(0, &a->label, 0, &b->label);
}

/* A cell for each label of one pass, in execution order. */
static size_t list_labels(const lam_report *report, const lam_cell *labels[MAX_LABELS],
			  bool gradient)
{
	size_t count = 0;
	for (size_t i = 0; i < report->cell_count && count < MAX_LABELS; i++) {
		size_t k = 0;
		while (k < count && !same_label(labels[k], &report->cells[i]))
			k++;
		if (k == count && report->cells[i].label.gradient == gradient)
			labels[count++] = &report->cells[i];
	}
	qsort(labels, count, sizeof(lam_cell *), by_label);
	return count;
}

static void print_square(const lam_report *report, const lam_cell *cell, FILE *out)
{
	fprintf(out, "<td%s style=\"",
		!report->replayed && cell->standing >= LAM_INTRODUCED ? " class=source" : "");
	print_colour(out, cell->worst.error, cell->standing == LAM_AGREES);
	fprintf(out, "\" title=\"layer %d, ", cell->layer);
	print_text(out, lam_cell_name(cell));
	fprintf(out, ": error %.2g at position %zu, %s\">", cell->worst.error, cell->worst.position,
		lam_standing_names[cell->standing]);
}

/* Without a label, the row of layer numbers. */
static void print_map_row(const lam_report *report, const lam_cell *label, bool gradient, FILE *out)
{
	fputs("\n<tr><th>", out);
	print_text(out, label ? lam_cell_name(label) : "layer");
	for (size_t i = 0, count; i < report->cell_count; i += count) {
		count = lam_report_layer(report, i).count;
		const lam_cell *cell = &report->cells[i], *end = cell + count;
		if (cell->label.gradient != gradient)
			continue;
		while (label && cell < end && !same_label(cell, label))
			cell++;
		if (!label)
			fprintf(out, "<th style=width:%.2f%%>%d",
				90.0 * (double)count / (double)report->cell_count, cell->layer);
		else if (cell < end)
			print_square(report, cell, out);
		else
			fputs("<td>", out);
	}
}

static void print_map(const lam_report *report, FILE *out)
{
	fputs("<h2>Error by layer and op</h2>", out);
	for (int gradient = 0; gradient < 2; gradient++) {
		const lam_cell *labels[MAX_LABELS];
		size_t count = list_labels(report, labels, gradient);
		if (!count)
			continue;
		fputs("<div class=scroll><table class=map>", out);
		print_map_row(report, NULL, gradient, out);
		for (size_t i = 0; i < count; i++)
			print_map_row(report, labels[i], gradient, out);
		fputs("</table></div>\n", out);
	}
	static const double keys[] = { 1e-7, 1e-5, 1e-3, 1e-4, 1e-2, 1 };
	fputs("<p class=dim>agrees ", out);
	for (size_t i = 0; i < LAM_COUNT(keys); i++) {
		fprintf(out, "%s<span class=key style=\"color:#000;",
			i == 3 ? " &nbsp; diverges " : "");
		print_colour(out, keys[i], i < 3);
		fprintf(out, "\">%.0e</span>", keys[i]);
	}
	fprintf(out, " &nbsp; %s</p>\n",
		report->replayed ? "each op is replayed from the engine's own inputs"
				 : "outlined where error is introduced, and not just inherited");
}

static void print_plot(const lam_report *report, FILE *out)
{
	fprintf(out, "<h2>Error against depth</h2><svg viewBox=\"-44 -8 %d %d\" role=img>",
		PLOT_WIDTH + 68, PLOT_HEIGHT + 28);
	for (int decade = 0; decade <= DECADES; decade += 2) {
		int y = decade * PLOT_HEIGHT / DECADES;
		fprintf(out, "<path d=\"M0 %dH%d\" stroke=#e4e7eb /><text x=-42 y=%d>%.0e</text>",
			y, PLOT_WIDTH, y + 4, pow(10, -decade));
	}
	double step = PLOT_WIDTH / (double)report->cell_count, free_from = 0;
	for (size_t i = 0; i < report->cell_count; i++) {
		const lam_cell *cell = &report->cells[i];
		double x = (double)i * step;
		fprintf(out, "<circle cx=%.1f cy=%.1f r=2 fill=%s />", x,
			PLOT_HEIGHT * (1 - height_of(cell->worst.error)),
			cell->standing ? "#d92d20" : "#3d8fc9");
		if (x >= free_from && (!i || cell->layer != cell[-1].layer)) {
			fprintf(out, "<text x=%.1f y=%d>%d</text>\n", x - 3, PLOT_HEIGHT + 16,
				cell->layer);
			free_from = x + 24;
		}
	}
	fputs("</svg>\n", out);
}

static void print_top(const char *name, const lam_top *top, bool shares, FILE *out)
{
	if (!top->count)
		return;
	fprintf(out, "<table><tr><th>%s<th colspan=2>%s", name, shares ? "share" : "error");
	for (size_t i = 0; i < top->count; i++) {
		double value = top->items[i].value;
		fprintf(out, shares ? "<tr><td>%zu<td>%.1f%%" : "<tr><td>%zu<td>%.2g",
			top->items[i].index, shares ? 100 * value : value);
		fprintf(out, "<td><div class=bar style=width:%.0fpx></div>",
			120 * fmin(value / top->items[0].value, 1));
	}
	fputs("</table>\n", out);
}

static void print_spread(int layer, const char *label, const lam_spread *spread, FILE *out)
{
	if (!spread->rows.count)
		return;
	fprintf(out, "<h2>Where the error lies in layer %d, ", layer);
	print_text(out, label);
	fputs("</h2><div class=tops>", out);
	print_top("row", &spread->rows, false, out);
	print_top("head", &spread->heads, true, out);
	print_top("channel", &spread->channels, true, out);
	fputs("</div>\n", out);
}

void lam_report_html(const lam_report *report, FILE *out)
{
	fprintf(out,
		"<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
		"content=\"width=device-width\"><title>bisect-diff: "
		"%s</title>\n<style>%s</style>\n",
		lam_report_verdict(report), style);
	print_verdict(report, out);
	if (report->cell_count) {
		print_map(report, out);
		print_plot(report, out);
	}
	for (size_t i = 0; i < report->finding_count; i++) {
		const lam_finding *f = &report->findings[i];
		print_spread(f->layers[0], f->seen, &f->spread, out);
	}
	if (report->first && !report->replayed)
		print_spread(report->first->layer, lam_cell_name(report->first), &report->spread,
			     out);
	if (report->notes.count)
		fputs("<h2>Notes</h2>", out);
	for (size_t i = 0; i < report->notes.count; i++) {
		fputs("<p class=dim>", out);
		print_text(out, report->notes.items[i]);
		fputs("</p>\n", out);
	}
	fputs("</html>\n", out);
}
