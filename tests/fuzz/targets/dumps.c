/* Compares two dumps, or replays a lone one on a tiny model, and writes the report
 * in every form. */
#include <unistd.h>

#include "../input.h"
#include "compare/pairs.h"
#include "compare/replay.h"

static bool replay(lam_trace *theirs, lam_report *report, lam_err *err)
{
	static lam_model *model;
	if (!model) {
		char *path = lam_format("%s/tiny/llama-short.gguf", getenv("LAM_BUILD"));
		if (!(model = lam_model_open(path, err)))
			abort();
		free(path);
	}
	return lam_diagnose(model, theirs, NULL, report, err);
}

static void print(const lam_report *report)
{
	FILE *out = fopen("/dev/null", "w");
	lam_report_text(report, 0, out);
	lam_report_json(report, 0, out);
	lam_report_html(report, out);
	fclose(out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_label_map map = { 0 };
	lam_trace traces[2] = { 0 };
	lam_report report = { { "input/ours", "input/theirs" }, .threshold = 1e-3 };
	fuzz_path(data, size);
	if (lam_label_map_read(&map, "input/map", &err) &&
	    lam_trace_open(&traces[1], report.paths[1], &map, &err) &&
	    (access(report.paths[0], F_OK) == 0
		     ? lam_trace_open(&traces[0], report.paths[0], &map, &err) &&
			       lam_diff(traces, &report, &err)
		     : replay(&traces[1], &report, &err)))
		print(&report);
	lam_report_free(&report);
	lam_trace_close(&traces[0]);
	lam_trace_close(&traces[1]);
	lam_arena_free(&map.arena);
	return 0;
}
