/* tensor-dump: lists, prints, summarizes, draws and converts tensors. */
#include <fnmatch.h>
#include <strings.h>
#include <unistd.h>

#include "base/cli.h"
#include "show/show.h"

static int conversion_named_by(const char *path)
{
	static const char *const extensions[] = { ".npy", ".bin", ".csv", ".png" };
	const char *extension = strrchr(path, '.');
	for (size_t i = 0; extension && i < LAM_COUNT(extensions); i++)
		if (strcasecmp(extension, extensions[i]) == 0)
			return (int)i;
	return -1;
}

/* Gives the tensor of that name, or else all that match it as a glob. */
static size_t choose(const lam_source *source, const char *name, const char *slice, lam_view *views)
{
	lam_err err;
	const lam_tensor *exact = name ? lam_source_find(source, name) : NULL;
	size_t count = 0;
	for (size_t i = 0; i < source->count; i++) {
		const lam_tensor *t = &source->tensors[i];
		if (exact ? t != exact : name && fnmatch(name, t->name, 0) != 0)
			continue;
		views[count] = lam_view_of(t);
		if (slice && !lam_view_slice(&views[count], slice, &err))
			lam_cli_die(&err);
		count++;
	}
	for (size_t i = 0; !exact && i < source->passed_over.count; i++)
		lam_cli_note("%s: left out %s", source->path, source->passed_over.items[i]);
	if (name && count == 0)
		lam_cli_usage("%s: no tensor matches %s; leave NAME out to list them", source->path,
			      name);
	return count;
}

static bool convert(lam_output *output, const lam_selection *chosen, int to, lam_err *err)
{
	if (chosen->count == 0 || (chosen->count > 1 && to != LAM_TO_BST1))
		return lam_fail(err, "%s: %zu tensors are chosen: name one", chosen->source->path,
				chosen->count);
	if (to != LAM_TO_CSV && isatty(output->fd))
		return lam_fail(err, "%s: is a terminal, and no place for binary data",
				output->path);
	for (const lam_view *view = chosen->views; view < chosen->views + chosen->count; view++) {
		if (to == LAM_TO_BST1 && view->as.type == &lam_types[LAM_F64])
			lam_cli_note("%s: rounded to F32, as BST1 has no F64", view->as.name);
		if (!lam_convert(output, view, to, err))
			return false;
	}
	return true;
}

static void show(lam_selection report, lam_view *views, int to, const char *path)
{
	lam_err err;
	lam_output *output = lam_output_open(path, &err);
	if (!output)
		lam_cli_die(&err);
	uint64_t work = 0;
	lam_progress progress;
	for (size_t i = 0; i < report.count; i++) {
		work += views[i].as.count * (report.stats ? 2 : 1);
		views[i].progress =
			!isatty(output->fd) || (report.stats && !report.json) ? &progress : NULL;
	}
	progress = lam_progress_start(report.source->path, work);
	report.views = views;
	report.progress = &progress;
	bool ok = to >= 0 ? convert(output, &report, to, &err)
			  : lam_show_report(output->stream, &report, &err);
	lam_progress_end(&progress);
	if (!ok || !lam_output_commit(output, &err))
		lam_cli_die(&err);
	lam_output_close(output);
}

int main(int argc, char **argv)
{
	const char *path = NULL, *name = NULL, *slice = NULL, *output = "-";
	lam_selection report = { 0 };
	bool tap = false;
	int to = -1;
	const lam_opt opts[] = {
		LAM_ARG("SOURCE", &path, "a file or folder of tensors, or - for standard input"),
		LAM_ARG_OPTIONAL("NAME", &name, "a tensor to print, or a glob of those to list"),
		LAM_OPT_TEXT('s', "slice", "SLICE", &slice, "print a part, as in NumPy: 0,-8:"),
		LAM_OPT_FLAG(0, "stats", &report.stats, "give statistics and a histogram"),
		LAM_OPT_FLAG(0, "json", &report.json, "print JSON"),
		LAM_OPT_CHOICE(0, "to", LAM_CONVERSIONS, &to, "convert, or draw a heat map"),
		LAM_OPT_TEXT('o', "output", "FILE", &output,
			     "write here; its extension implies --to"),
		LAM_OPT_FLAG(0, "tap", &tap,
			     "pass standard input on, and report on standard error"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "list, print, summarize, draw or convert tensors", opts);
	if (to >= 0 && (report.stats || report.json))
		lam_cli_usage("--to goes with neither --stats nor --json");
	if (to < 0 && !report.stats && !report.json)
		to = conversion_named_by(output);
	if (tap && (strcmp(path, "-") != 0 || (to >= 0 && strcmp(output, "-") == 0)))
		lam_cli_usage("--tap takes - as SOURCE, and with --to it needs -o");

	lam_err err;
	if (tap)
		lam_cli_refuse_terminal("what --tap passes on", "pipe it to the next stage");
	lam_source *source = !tap || lam_tap(&err) ? lam_source_open(path, &err) : NULL;
	if (!source || !lam_source_spare(source, output, &err))
		lam_cli_die(&err);

	lam_view *views = lam_alloc(source->count, sizeof *views);
	report.source = source;
	report.count = choose(source, name, slice, views);
	report.values = !report.stats && (slice || (name && lam_source_find(source, name)));
	show(report, views, to, output);
	free(views);
	lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
