/* html.c: a report as one page that needs no script and no other file. */
#include "compare/html.h"

#include <math.h>

/* clang-format off */
static const char style[] =
	"body{font:15px/1.45 system-ui,sans-serif;color:#1f2933;background:#fff}"
	"body{max-width:960px;margin:24px auto;padding:0 16px}"
	"h1{font-size:22px;margin:0}"
	"h2{font-size:16px;margin:20px 0 6px}"
	"p{margin:4px 0}"
	".dim{color:#616e7c;font-size:13px;overflow-wrap:anywhere}"
	".match{color:#1a7f4b}"
	".diverged,.inconclusive{color:#b42318}"
	".finding{border-left:4px solid #b42318;background:#fef3f2;padding:6px 12px;margin:8px 0}"
	".scroll{overflow-x:auto}"
	".map{border-spacing:1px;font-size:11px;line-height:13px;width:100%}"
	".map th{font-weight:400;color:#52606d;padding:0}"
	".map td{min-width:12px;padding:0}"
	".map th:first-child{text-align:right;padding-right:6px;width:1%;white-space:nowrap}"
	".source{box-shadow:inset 0 0 0 1px #000}"
	".key{padding:1px 9px;font-size:12px}"
	"svg{width:100%}"
	"svg text{font-size:11px;fill:#616e7c}"
	".tops{display:flex;gap:32px;flex-wrap:wrap;font-size:13px}"
	".tops table{border-spacing:6px 0;align-self:start}"
	".tops th{text-align:left}"
	".bar{background:#d9534f;height:9px}";
/* clang-format on */

void lam_html_text(FILE *out, const char *text)
{
	for (size_t n; *text; text += n + !!text[n]) {
		n = strcspn(text, "<>&\"'");
		lam_str_print(out, (lam_str){ text, n });
		if (text[n])
			fprintf(out, "&#%d;", text[n]);
	}
}

static void print_finding(const lam_finding *f, FILE *out)
{
	fprintf(out, "<div class=finding><b>layer %d, %s</b>", f->layers[0], f->label);
	if (f->layer_count > 1)
		fprintf(out, " and %zu more", f->layer_count - 1);
	fprintf(out, " &middot; <b>%s</b>: ", f->cause);
	lam_html_text(out, f->detail);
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
	lam_html_text(out, report->paths[1]);
	fputs(report->replayed ? ", replayed with " : " (B) against ", out);
	lam_html_text(out, report->paths[0]);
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
		lam_html_text(out, lam_cell_name(first));
		fprintf(out, "</b>, step %zu, position %zu: ", first->first.step,
			first->first.position);
		if (first->shapes)
			fprintf(out, "shape %s</div>\n", first->shapes);
		else
			fprintf(out, "error %.2g</div>\n", first->first.error);
	}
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
	lam_html_text(out, label);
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
		lam_html_heat_map(report, out);
		lam_html_depth_plot(report, out);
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
		lam_html_text(out, report->notes.items[i]);
		fputs("</p>\n", out);
	}
	fputs("</html>\n", out);
}
