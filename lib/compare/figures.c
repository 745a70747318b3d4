/* figures.c: the page's two pictures of every checkpoint's error. */
#include <math.h>

#include "compare/html.h"

enum { MAX_LABELS = 64, PLOT_WIDTH = 900, PLOT_HEIGHT = 128, DECADES = 8 };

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
	lam_html_text(out, lam_cell_name(cell));
	fprintf(out, ": error %.2g at position %zu, %s\">", cell->worst.error, cell->worst.position,
		lam_standing_names[cell->standing]);
}

/* Without a label, the row of layer numbers. */
static void print_map_row(const lam_report *report, const lam_cell *label, bool gradient, FILE *out)
{
	fputs("\n<tr><th>", out);
	lam_html_text(out, label ? lam_cell_name(label) : "layer");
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

void lam_html_heat_map(const lam_report *report, FILE *out)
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

void lam_html_depth_plot(const lam_report *report, FILE *out)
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
