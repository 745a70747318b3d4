/* bisect-diff: says where two dumps first part; or, given the model, which op of one is wrong. */
#include "base/cli.h"
#include "base/output.h"
#include "compare/pairs.h"
#include "compare/replay.h"

/* All of it stays open until the page is written, so that the page cannot replace any. */
typedef struct {
	lam_label_map map;
	lam_model *model;
	lam_trace traces[2];
} inputs;

static bool compare(inputs *in, lam_report *report, lam_err *err)
{
	const char *a = report->paths[0], *b = report->paths[1];
	if (strcmp(a, b) == 0 || lam_same_path(a, b))
		return lam_fail(err, "%s and %s are the same dump", a, b);
	return lam_trace_open(&in->traces[0], a, &in->map, err) &&
	       lam_trace_open(&in->traces[1], b, &in->map, err) &&
	       lam_diff(in->traces, report, err);
}

static bool replay(inputs *in, const char *tokens, lam_report *report, lam_err *err)
{
	in->model = lam_model_open(report->paths[0], err);
	return in->model && lam_trace_open(in->traces, report->paths[1], &in->map, err) &&
	       lam_diagnose(in->model, in->traces, tokens, report, err);
}

static bool write_page(const inputs *in, const lam_report *report, const char *path, lam_err *err)
{
	for (size_t i = 0; i < LAM_COUNT(in->traces); i++)
		if (in->traces[i].source && !lam_source_spare(in->traces[i].source, path, err))
			return false;
	lam_output *page = lam_output_open(path, err);
	if (page)
		lam_report_html(report, page->stream);
	bool ok = page && lam_output_commit(page, err);
	lam_output_close(page);
	return ok;
}

static bool has_layer(const lam_report *report, int64_t layer)
{
	for (size_t i = 0; i < report->cell_count; i++)
		if (report->cells[i].layer == layer)
			return true;
	return false;
}

int main(int argc, char **argv)
{
	const char *a = NULL, *b = NULL, *model = NULL, *tokens = NULL, *map_path = NULL,
		   *html = NULL;
	double threshold = -1;
	int64_t layer = -1;
	bool json = false;
	const lam_opt opts[] = {
		LAM_ARG("A", &a, "a dump: a folder of BST1 files, or a .tet"),
		LAM_ARG_OPTIONAL("B", &b, "the dump to compare it with, unless --model is given"),
		LAM_OPT_TEXT(0, "model", "MODEL", &model,
			     "replay each op of A, and name its mistakes"),
		LAM_OPT_TEXT(0, "tokens", "FILE", &tokens,
			     "with --model, the ids that A should have run"),
		LAM_OPT_REAL(0, "threshold", "R", &threshold, 0, 1e9,
			     "the largest relative L2 error of a row that agrees (0.001; with "
			     "--model, 0)"),
		LAM_OPT_INT(0, "layer", "N", &layer, 0, 1 << 30,
			    "also show each checkpoint of this layer"),
		LAM_OPT_TEXT(0, "map", "FILE", &map_path,
			     "translate labels: theirs and ours, a pair a line"),
		LAM_OPT_FLAG(0, "json", &json, "print the report as JSON"),
		LAM_OPT_TEXT(0, "html", "FILE", &html, "also write it as one page"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "say where an engine goes wrong, and why", opts);
	if (!model == !b)
		lam_cli_usage("expected two dumps, or --model and one");
	if (tokens && !model)
		lam_cli_usage("--tokens needs --model");
	lam_cli_spare(html, map_path);
	lam_cli_spare(html, tokens);
	if (threshold < 0)
		threshold = model ? 0 : LAM_USUAL_THRESHOLD;

	lam_err err;
	inputs in = { 0 };
	lam_report report = { { model ? model : a, model ? a : b }, .threshold = threshold };
	if ((map_path && !lam_label_map_read(&in.map, map_path, &err)) ||
	    !(model ? replay(&in, tokens, &report, &err) : compare(&in, &report, &err)))
		lam_cli_die(&err);
	int status = lam_report_status(&report);
	if (layer >= 0 && status != LAM_EXIT_TROUBLE && !has_layer(&report, layer))
		lam_cli_usage("--layer %d: nothing was compared in that layer", (int)layer);
	if (html && !write_page(&in, &report, html, &err))
		lam_cli_die(&err);
	if (!html || strcmp(html, "-") != 0)
		(json ? lam_report_json : lam_report_text)(&report, (int)layer, stdout);
	if (status == LAM_EXIT_TROUBLE)
		lam_cli_note("%s and %s have no checkpoint in common; --map translates labels",
			     report.paths[0], report.paths[1]);

	lam_report_free(&report);
	lam_trace_close(&in.traces[0]);
	lam_trace_close(&in.traces[1]);
	lam_model_close(in.model);
	lam_arena_free(&in.map.arena);
	return lam_cli_finish(status);
}
