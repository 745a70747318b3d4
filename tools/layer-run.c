/* layer-run: token ids or hidden states in, hidden states or logits out. */
#include <unistd.h>

#include "base/cli.h"
#include "base/progress.h"
#include "cache/cache.h"
#include "grad/backward.h"
#include "model/link.h"
#include "model/range.h"
#include "model/recorder.h"
#include "model/routes.h"

enum { BATCH = 512, LONG_BATCH = 8192, LOGITS_BYTES = 64 << 20 };

typedef struct {
	size_t tokens, steps;
	double seconds;
} tally;

static void report(const lam_stage *stage, const char *what, const tally *t)
{
	if (t->tokens)
		lam_cli_note("layers %d:%d: %s: %zu tokens in %zu steps, %.3f s, %.1f tokens/s",
			     stage->first, stage->end, what, t->tokens, t->steps, t->seconds,
			     (double)t->tokens / t->seconds);
}

static bool serve(lam_link *link, lam_recorder *recorder, lam_cache *cache, bool stats,
		  lam_err *err)
{
	tally prefill = { 0 }, decode = { 0 };
	for (lam_step step = { .tokens = 1 }; step.tokens;) {
		if (!lam_link_read(link, &step, err))
			return false;
		double start = lam_seconds();
		if (!(!step.tokens ? lam_recorder_finish(recorder, err)
		      : cache	   ? lam_cache_run(cache, &step, err)
				   : lam_recorder_run(recorder, link->stage, &step, err)))
			return false;
		tally *t = step.tokens == step.drafts + 1 ? &decode : &prefill;
		*t = (tally){ t->tokens + step.tokens, t->steps + !!step.tokens,
			      t->seconds + lam_seconds() - start };
		if (!lam_link_write(link, &step, err))
			return false;
		lam_cache_save(cache, &step);
	}
	if (stats) {
		report(link->stage, "prefill", &prefill);
		report(link->stage, "decode", &decode);
		lam_budget_report(link->budget, lam_cli_note);
		lam_cache_report(cache, lam_cli_note);
	}
	return true;
}

static int run_backward(lam_model *model, lam_backward job, bool stats)
{
	lam_err err;
	if (!lam_backward_run(&job, model, STDOUT_FILENO, &err))
		lam_cli_die(&err);
	if (stats)
		lam_cli_note("%zu tokens: loss %.6f, forward %.3f s, backward %.3f s", job.tokens,
			     job.loss, job.forward_seconds, job.backward_seconds);
	lam_model_close(model);
	return lam_cli_finish(LAM_EXIT_OK);
}

int main(int argc, char **argv)
{
	const char *path, *layers = ":", *dump = NULL, *from_dump = NULL, *tokens = NULL,
			  *cache_folder = NULL, *trace = NULL;
	lam_recorder recorder = { 0 };
	lam_routes routes = { 0 };
	lam_budget budget = { { LAM_NO_BOUND, LAM_NO_BOUND, LAM_ADAPTIVE, .io_threads = 8,
				.guesses = 6 } };
	int64_t threads = 0, context = 0;
	int all_logits = false;
	bool exact = false, stats = false, count_layers = false, cache_states = false;
	bool backward = false, weights = false;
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
		LAM_OPT_FLAG(0, "backward", &backward,
			     "dump the next-token loss's gradients too; implies --exact"),
		LAM_OPT_FLAG(0, "grad-weights", &weights, "and those of the weights"),
		LAM_OPT_TEXT(0, "from", "DUMP", &from_dump,
			     "take the tokens and layer A's input from a dump"),
		LAM_OPT_TEXT(0, "tokens", "FILE", &tokens, "the ids, for a dump that has none"),
		LAM_OPT_TEXT(0, "cache", "DIR", &cache_folder,
			     "reuse and keep keys and values there"),
		LAM_OPT_FLAG(0, "cache-states", &cache_states,
			     "keep each layer's input too, for models that differ later"),
		LAM_OPT_SIZE(0, "mem", &budget.options.own,
			     "bound on this process's memory; by default, a share of what is free"),
		LAM_OPT_SIZE(0, "mem-total", &budget.options.shared,
			     "bound on all the model's stages, of which this takes its share"),
		LAM_OPT_CHOICE(0, "policy", LAM_POLICY_NAMES, &budget.options.policy,
			       "which experts stay in memory; adaptive by default"),
		LAM_OPT_INT(0, "io-threads", "N", &budget.options.io_threads, 1, LAM_MAX_IO_THREADS,
			    "threads that read experts"),
		LAM_OPT_INT(0, "prefetch", "N", &budget.options.guesses, 0, LAM_MAX_GUESSES,
			    "read up to N of the next layer's experts early"),
		LAM_OPT_REAL(0, "prefer-cached", "X", &budget.options.preference, 0, 1,
			     "lossy: favour experts in memory; try 0.25"),
		LAM_OPT_TEXT(0, "routes", "FILE", &trace,
			     "record each token's experts, for route-sim"),
		LAM_OPT_FLAG(0, "stats", &stats, "report the work and its speed at the end"),
		LAM_OPT_FLAG(0, "count-layers", &count_layers,
			     "only print how many layers the model has"),
		LAM_ARG("MODEL", &path, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "run layers of a model on token ids or hidden states", opts);

	if (recorder.globs.count && !dump)
		lam_cli_usage("--dump-only needs --dump");
	if (weights && !backward)
		lam_cli_usage("--grad-weights needs --backward");
	if (backward && (strcmp(layers, ":") != 0 || from_dump || trace ||
			 lam_budget_is_given(&budget.options)))
		lam_cli_usage("--backward runs the whole model in memory: it takes no --layers, "
			      "--from, --routes or --mem");
	if (tokens && !from_dump)
		lam_cli_usage("--tokens needs --from");
	if (cache_states && !cache_folder)
		lam_cli_usage("--cache-states needs --cache");
	if (dump && from_dump && lam_same_path(dump, from_dump))
		lam_cli_usage("--dump %s would replace the dump that --from reads", dump);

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
	if (backward)
		return run_backward(model,
				    (lam_backward){ weights, dump, recorder.globs, (size_t)context,
						    (int)threads, all_logits },
				    stats);

	lam_compute compute;
	lam_stage stage = { model, &compute, .embedded = from_dump, .by_layer = cache_states };
	if (!lam_range_parse(model, layers, &stage.first, &stage.end, &err) ||
	    !lam_compute_start(&compute, (int)threads, exact, &err) ||
	    (dump && !lam_recorder_start(&recorder, &stage, dump, &err)) ||
	    (trace && !lam_routes_start(&routes, &stage, trace, &err)))
		lam_cli_die(&err);
	model->sparing = lam_budget_is_given(&budget.options);
	lam_stage_start(&stage);
	budget.cached = cache_folder && !dump && !trace && budget.options.preference == 0;
	lam_budget_start(&budget, &stage);
	lam_from from = { 0 };
	lam_cache *cache = NULL;
	if ((from_dump && !lam_from_open(&from, &stage, from_dump, tokens, &err)) ||
	    (budget.cached &&
	     !(cache = lam_cache_open(cache_folder, &stage, budget.bound / 2, &err))))
		lam_cli_die(&err);
	size_t logits_rows = LAM_MAX(LOGITS_BYTES / sizeof(float) / settings->vocabulary, 48u);
	lam_link link = {
		&stage,
		STDIN_FILENO,
		STDOUT_FILENO,
		.context = context ? (size_t)context : settings->context,
		.batch = all_logits ? LAM_MIN(logits_rows, (size_t)BATCH) : BATCH,
		.all_logits = all_logits,
		.budget = &budget,
		.long_batch = all_logits ? LAM_MIN(logits_rows, (size_t)LONG_BATCH) : LONG_BATCH,
		.from = from_dump ? &from : NULL,
	};
	lam_link_start(&link);
	if (!serve(&link, &recorder, cache, stats, &err) || !lam_routes_finish(&routes, &err))
		lam_cli_die(&err);

	lam_link_stop(&link);
	lam_cache_close(cache);
	lam_from_close(&from);
	lam_budget_stop(&budget);
	lam_stage_unmap(&stage);
	lam_stage_stop(&stage);
	lam_compute_stop(&compute);
	lam_model_close(model);
	return lam_cli_finish(LAM_EXIT_OK);
}
