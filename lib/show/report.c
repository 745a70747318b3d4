/* report.c: lists, statistics and values of some tensors, as text or JSON. */
#include <unistd.h>

#include "formats/json.h"
#include "show/number.h"
#include "show/show.h"

enum { MAX_NAME_COLUMN = 60 };

typedef struct {
	FILE *out;
	const lam_selection *report;
	int name_width;
} page;

static void print_name(const page *p, const lam_view *view)
{
	char *name = lam_str_escape(lam_str_of(view->as.name));
	fprintf(p->out, "%-*s", p->name_width, name);
	free(name);
}

static void print_heading(const page *p, const lam_view *view)
{
	print_name(p, view);
	fprintf(p->out, "  %-*s  %s\n", p->name_width ? 4 : 0, view->of->type->name,
		lam_shape_text_of(view->as.shape, view->as.rank).text);
}

static void print_figure(FILE *out, const char *name, double value, bool single)
{
	char text[LAM_NUMBER_SIZE];
	if (single)
		lam_format_f32((float)value, text);
	else
		lam_format_f64(value, text);
	fprintf(out, "%-6s %s\n", name, text);
}

static void print_stats(const page *p, const lam_view *view, const lam_stats *s)
{
	bool single = view->as.type->kind == LAM_FLOAT && view->as.type->bytes < 8;
	print_heading(p, view);
	fprintf(p->out, "count  %zu\n", s->count);
	print_figure(p->out, "min", s->min, single);
	print_figure(p->out, "max", s->max, single);
	print_figure(p->out, "mean", s->mean, false);
	print_figure(p->out, "std", s->deviation, false);
	print_figure(p->out, "l2", s->l2, false);
	fprintf(p->out, "nan    %zu\ninf    %zu\n", s->nans, s->infinities);
	lam_show_histogram(p->out, s);
}

static void print_stats_row(const page *p, const lam_view *view, const lam_stats *s)
{
	if (view == p->report->views)
		fprintf(p->out, "%-*s %10s %11s %11s %11s %11s %11s %5s %5s  histogram\n",
			p->name_width, "name", "count", "min", "max", "mean", "std", "l2", "nan",
			"inf");
	print_name(p, view);
	fprintf(p->out, " %10zu %11.5g %11.5g %11.5g %11.5g %11.5g %5zu %5zu  ", s->count, s->min,
		s->max, s->mean, s->deviation, s->l2, s->nans, s->infinities);
	lam_show_sparkline(p->out, s);
	fputc('\n', p->out);
}

static bool print_text(const page *p, const lam_view *view, const lam_stats *stats, lam_err *err)
{
	bool several = p->report->count > 1, terminal = isatty(fileno(p->out));
	if (stats) {
		(several ? print_stats_row : print_stats)(p, view, stats);
		return true;
	}
	if (p->report->values && (several || terminal))
		fputs("# ", p->out);
	if (!p->report->values || several || terminal)
		print_heading(p, view);
	return !p->report->values || (terminal ? lam_show_corners(p->out, view, err)
					       : lam_show_values(p->out, view, LAM_AS_TEXT, err));
}

static bool print_json(const page *p, const lam_view *view, const lam_stats *s, lam_err *err)
{
	json_t *entry = json_pack(
		"{so ss so sI}", "name", lam_json_string(lam_str_of(view->as.name)), "type",
		view->of->type->name, "shape", lam_json_sizes(view->as.shape, view->as.rank),
		"count", (json_int_t)view->as.count);
	if (s)
		json_object_update_new(
			entry,
			json_pack("{so so so so so sI sI so}", "min", lam_json_real(s->min), "max",
				  lam_json_real(s->max), "mean", lam_json_real(s->mean), "std",
				  lam_json_real(s->deviation), "l2", lam_json_real(s->l2), "nan",
				  (json_int_t)s->nans, "inf", (json_int_t)s->infinities,
				  "histogram", lam_json_sizes(s->bins, LAM_BINS)));
	fputs(view == p->report->views ? "\n  {" : ",\n  {", p->out);
	json_dumpf(entry, p->out, lam_json_style(p->out) | JSON_EMBED);
	json_decref(entry);
	if (p->report->values) {
		fputs(", \"values\": ", p->out);
		if (!lam_show_values(p->out, view, LAM_AS_JSON, err))
			return false;
	}
	fputc('}', p->out);
	return true;
}

bool lam_show_report(FILE *out, const lam_selection *report, lam_err *err)
{
	page p = { out, report, 0 };
	const lam_view *end = report->views + report->count;
	for (const lam_view *view = report->views; view < end; view++)
		if (report->count > 1 && !report->values)
			p.name_width =
				LAM_MAX(p.name_width, (int)strnlen(view->as.name, MAX_NAME_COLUMN));
	if (report->json)
		fprintf(out, "{\"format\": \"%s\", \"tensors\": [", report->source->format->name);

	lam_pool *pool = report->stats ? lam_pool_start(0) : NULL;
	bool ok = true;
	for (const lam_view *view = report->views; ok && view < end; view++) {
		lam_stats stats;
		ok = !pool || lam_view_stats(view, pool, &stats, err);
		lam_progress_end(report->progress);
		ok = ok &&
		     (report->json ? print_json : print_text)(&p, view, pool ? &stats : NULL, err);
	}
	lam_pool_stop(pool);
	if (ok && report->json)
		fputs("\n]}\n", out);
	return ok;
}
