/* layer-run: token ids or hidden states in, hidden states or logits out. */
#include <time.h>
#include <unistd.h>

#include "base/cli.h"
#include "model/link.h"
#include "model/range.h"
#include "model/recorder.h"

enum { BATCH = 512, LOGITS_BYTES = 64 << 20 };

typedef struct {
	size_t tokens, steps;
	double seconds;
} tally;

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void report(const lam_stage *stage, const char *what, const tally *t)
{
	if (t->tokens)
		lam_cli_note("layers %d:%d: %s: %zu tokens in %zu steps, %.3f s, %.1f tokens/s",
			     stage->first, stage->end, what, t->tokens, t->steps, t->seconds,
			     (double)t->tokens / t->seconds);
}

static bool serve(lam_link *link, lam_recorder *recorder, bool stats, lam_err *err)
{
	tally prefill = { 0 }, decode = { 0 };
	for (lam_step step = { .tokens = 1 }; step.tokens;) {
		if (!lam_link_read(link, &step, err))
			return false;
		double start = now();
		if (step.tokens ? !lam_recorder_run(recorder, link->stage, &step, err)
				: !lam_recorder_finish(recorder, err))
			return false;
		tally *t = step.tokens == step.drafts + 1 ? &decode : &prefill;
		*t = (tally){ t->tokens + step.tokens, t->steps + !!step.tokens,
			      t->seconds + now() - start };
		if (!lam_link_write(link, &step, err))
			return false;
	}
	if (stats) {
		report(link->stage, "prefill", &prefill);
		report(link->stage, "decode", &decode);
	}
	return true;
}

int main(int argc, char **argv)
{
	const char *path, *layers = ":", *dump = NULL;
	lam_recorder recorder = { 0 };
	int64_t threads = 0, context = 0;
	int all_logits = false;
	bool exact = false, stats = false, count_layers = false;
	const lam_opt opts[] = {
		LAM_OPT_TEXT(0, "layers", "A:B", &layers,
			     "run layers A up to B; or as I/N, the Ith of N shares"),
		LAM_OPT_INT('t', "threads", "N", &threads, 1, LAM_MAX_THREADS,
			    "threads; by default one for each usable CPU"),
		LAM_OPT_FLAG(0, "exact", &exact, "keep activations, keys and values in binary32"),
		LAM_OPT_CHOICE(0, "logits", "last|all", &all_logits,
			       "which of a line's tokens get logits"),
		LAM_OPT_INT(0, "ctx", "N", &context, 1, LAM_MAX_CONTEXT,
			    "the most positions; by default the model's"),
		LAM_OPT_TEXT(0, "dump", "DIR|FILE.tet", &dump, "write every labelled tensor there"),
		LAM_OPT_WORDS(0, "dump-only", "GLOB", &recorder.globs,
			      "dump only these labels; may be repeated"),
		LAM_OPT_FLAG(0, "stats", &stats, "report the work and its speed at the end"),
		LAM_OPT_FLAG(0, "count-layers", &count_layers,
			     "only print how many layers the model has"),
		LAM_ARG("MODEL", &path, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "run layers of a model on token ids or hidden states", opts);

	if (recorder.globs.count && !dump)
		lam_cli_usage("--dump-only needs --dump");

	lam_err err;
	lam_model *model = lam_model_open(path, &err);
	if (!model)
		lam_cli_die(&err);
	const lam_settings *settings = model->settings;
	if (count_layers) {
		printf("%d\n", model->layers);
		lam_model_close(model);
		return lam_cli_finish(LAM_EXIT_OK);
	}
	if (settings->learned_positions && (size_t)context > settings->context)
		lam_cli_usage("--ctx: %s has learned only %zu positions", path, settings->context);
	lam_cli_refuse_terminal("a tensor stream", "pipe it to token-sample or tensor-dump");

	lam_compute compute;
	lam_stage stage = { model, &compute };
	if (!lam_range_parse(model, layers, &stage.first, &stage.end, &err) ||
	    !lam_compute_start(&compute, (int)threads, exact, &err) ||
	    (dump && !lam_recorder_start(&recorder, &stage, dump, &err)))
		lam_cli_die(&err);
	lam_stage_start(&stage);
	size_t logits_rows = LAM_MAX(LOGITS_BYTES / sizeof(float) / settings->vocabulary, 48u);
	lam_link link = {
		&stage,
		STDIN_FILENO,
		STDOUT_FILENO,
		.context = context ? (size_t)context : settings->context,
		.batch = all_logits ? LAM_MIN(logits_rows, (size_t)BATCH) : BATCH,
		.all_logits = all_logits,
	};
	lam_link_start(&link);
	if (!serve(&link, &recorder, stats, &err))
		lam_cli_die(&err);

	lam_link_stop(&link);
	lam_stage_stop(&stage);
	lam_compute_stop(&compute);
	lam_model_close(model);
	return lam_cli_finish(LAM_EXIT_OK);
}
