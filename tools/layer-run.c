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

typedef struct {
	const char *model, *layers, *dump, *from, *tokens, *cache, *routes;
	lam_words globs;
	lam_budget_options budget;
	int64_t threads, context;
	int all_logits;
	bool exact, cache_states, backward, grad_weights, stats, count_layers;
} options;

static options parse(int argc, char **argv)
{
	options o = { .layers = ":",
		      .budget = { LAM_NO_BOUND, LAM_NO_BOUND, LAM_ADAPTIVE, .io_threads = 8,
				  .guesses = 6 } };
	const lam_opt opts[] = {
		LAM_OPT_TEXT(0, "layers", "A:B", &o.layers,
			     "run layers A up to B; or as I/N, the Ith of N shares"),
		LAM_OPT_INT('t', "threads", "N", &o.threads, 1, LAM_MAX_THREADS,
			    "threads; by default one for each usable CPU"),
		LAM_OPT_FLAG(0, "exact", &o.exact, "keep activations, keys and values in binary32"),
		LAM_OPT_CHOICE(0, "logits", "last|all", &o.all_logits,
			       "which of a line's tokens get logits"),
		LAM_OPT_INT(0, "ctx", "N", &o.context, 1, LAM_MAX_CONTEXT,
			    "the most positions; by default the model's"),
		LAM_OPT_TEXT(0, "dump", "DIR|FILE.tet", &o.dump,
			     "write every labelled tensor there"),
		LAM_OPT_WORDS(0, "dump-only", "GLOB", &o.globs,
			      "dump only these labels; may be repeated"),
		LAM_OPT_FLAG(0, "backward", &o.backward,
			     "dump the next-token loss's gradients too; implies --exact"),
		LAM_OPT_FLAG(0, "grad-weights", &o.grad_weights, "and those of the weights"),
		LAM_OPT_TEXT(0, "from", "DUMP", &o.from,
			     "take the tokens and layer A's input from a dump"),
		LAM_OPT_TEXT(0, "tokens", "FILE", &o.tokens, "the ids, for a dump that has none"),
		LAM_OPT_TEXT(0, "cache", "DIR", &o.cache, "reuse and keep keys and values there"),
		LAM_OPT_FLAG(0, "cache-states", &o.cache_states,
			     "keep each layer's input too, for models that differ later"),
		LAM_OPT_SIZE(0, "mem", &o.budget.own,
			     "bound on this process's memory; by default, a share of what is free"),
		LAM_OPT_SIZE(0, "mem-total", &o.budget.shared,
			     "bound on all the model's stages, of which this takes its share"),
		LAM_OPT_CHOICE(0, "policy", LAM_POLICY_NAMES, &o.budget.policy,
			       "which experts stay in memory; adaptive by default"),
		LAM_OPT_INT(0, "io-threads", "N", &o.budget.io_threads, 1, LAM_MAX_IO_THREADS,
			    "threads that read experts"),
		LAM_OPT_INT(0, "prefetch", "N", &o.budget.guesses, 0, LAM_MAX_GUESSES,
			    "read up to N of the next layer's experts early"),
		LAM_OPT_REAL(0, "prefer-cached", "X", &o.budget.preference, 0, 1,
			     "lossy: favour experts in memory; try 0.25"),
		LAM_OPT_TEXT(0, "routes", "FILE", &o.routes,
			     "record each token's experts, for route-sim"),
		LAM_OPT_FLAG(0, "stats", &o.stats, "report the work and its speed at the end"),
		LAM_OPT_FLAG(0, "count-layers", &o.count_layers,
			     "only print how many layers the model has"),
		LAM_ARG("MODEL", &o.model, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "run layers of a model on token ids or hidden states", opts);

	if (o.globs.count && !o.dump)
		lam_cli_usage("--dump-only needs --dump");
	if (o.grad_weights && !o.backward)
		lam_cli_usage("--grad-weights needs --backward");
	if (o.backward &&
	    (strcmp(o.layers, ":") != 0 || o.from || o.routes || lam_budget_is_given(&o.budget)))
		lam_cli_usage("--backward runs the whole model in memory: it takes no --layers, "
			      "--from, --routes or --mem");
	if (o.tokens && !o.from)
		lam_cli_usage("--tokens needs --from");
	if (o.cache_states && !o.cache)
		lam_cli_usage("--cache-states needs --cache");
	if (o.routes && o.dump && (!strcmp(o.routes, o.dump) || lam_same_path(o.routes, o.dump)))
		lam_cli_usage("--routes and --dump both name %s", o.dump);
	lam_cli_spare(o.dump, o.from);
	lam_cli_spare(o.routes, o.from);
	lam_cli_spare(o.routes, o.tokens);
	return o;
}

typedef struct {
	size_t tokens, steps;
	double seconds;
} tally;

/* A stage, and all that the options attach to it. */
typedef struct {
	lam_compute compute;
	lam_stage stage;
	lam_recorder recorder;
	lam_routes routes;
	lam_budget budget;
	lam_from from;
	lam_cache *cache;
	lam_link link;
	tally prefill, decode;
} run;

static bool start(run *r, lam_model *model, const options *o, lam_err *err)
{
	lam_stage *stage = &r->stage;
	bool cached = o->cache && !o->dump && !o->routes && o->budget.preference == 0;
	*r = (run){ .stage = { model, &r->compute, .embedded = o->from,
			       .by_layer = o->cache_states },
		    .recorder = { o->globs },
		    .budget = { o->budget, cached } };
	if (!lam_range_parse(model, o->layers, &stage->first, &stage->end, err) ||
	    !lam_compute_start(&r->compute, (int)o->threads, o->exact, err) ||
	    (o->dump && !lam_recorder_start(&r->recorder, stage, o->dump, err)) ||
	    (o->routes && !lam_routes_start(&r->routes, stage, o->routes, err)))
		return false;
	model->sparing = lam_budget_is_given(&o->budget);
	lam_stage_start(stage);
	lam_budget_start(&r->budget, stage);
	if ((o->from && !lam_from_open(&r->from, stage, o->from, o->tokens, err)) ||
	    (o->from && o->routes && !lam_source_spare(r->from.dump, o->routes, err)) ||
	    (cached && !(r->cache = lam_cache_open(o->cache, stage, r->budget.bound / 2, err))))
		return false;
	r->link = (lam_link){ stage,	     STDIN_FILENO,
			      STDOUT_FILENO, (size_t)o->context,
			      o->all_logits, o->from ? &r->from : NULL,
			      &r->budget };
	lam_link_start(&r->link);
	return true;
}

static bool compute(run *r, const lam_step *step, lam_err *err)
{
	double began = lam_seconds();
	if (!(r->cache ? lam_cache_run(r->cache, step, err)
		       : lam_recorder_run(&r->recorder, &r->stage, step, err)))
		return false;
	tally *t = step->tokens == step->drafts + 1 ? &r->decode : &r->prefill;
	*t = (tally){ t->tokens + step->tokens, t->steps + 1, t->seconds + lam_seconds() - began };
	return true;
}

static bool serve(run *r, lam_err *err)
{
	lam_step step;
	do {
		if (!lam_link_read(&r->link, &step, err) ||
		    !(step.tokens ? compute(r, &step, err)
				  : lam_recorder_finish(&r->recorder, err)) ||
		    !lam_link_write(&r->link, &step, err))
			return false;
		lam_cache_save(r->cache, &step);
	} while (step.tokens);
	return lam_routes_finish(&r->routes, err);
}

static void report(const lam_stage *stage, const char *what, const tally *t)
{
	if (t->tokens)
		lam_cli_note("layers %d:%d: %s: %zu tokens in %zu steps, %.3f s, %.1f tokens/s",
			     stage->first, stage->end, what, t->tokens, t->steps, t->seconds,
			     (double)t->tokens / t->seconds);
}

static void run_forward(lam_model *model, const options *o)
{
	lam_err err;
	run r;
	if (!start(&r, model, o, &err) || !serve(&r, &err))
		lam_cli_die(&err);
	if (o->stats) {
		report(&r.stage, "prefill", &r.prefill);
		report(&r.stage, "decode", &r.decode);
		lam_budget_report(&r.budget, lam_cli_note);
		lam_cache_report(r.cache, lam_cli_note);
	}
	lam_link_stop(&r.link);
	lam_cache_close(r.cache);
	lam_from_close(&r.from);
	lam_budget_stop(&r.budget);
	lam_stage_unmap(&r.stage);
	lam_stage_stop(&r.stage);
	lam_compute_stop(&r.compute);
}

static void run_backward(lam_model *model, const options *o)
{
	lam_err err;
	lam_backward job = { o->grad_weights,	 o->dump,	  o->globs,
			     (size_t)o->context, (int)o->threads, o->all_logits };
	if (!lam_backward_run(&job, model, STDOUT_FILENO, &err))
		lam_cli_die(&err);
	if (o->stats)
		lam_cli_note("%zu tokens: loss %.6f, forward %.3f s, backward %.3f s", job.tokens,
			     job.loss, job.forward_seconds, job.backward_seconds);
}

int main(int argc, char **argv)
{
	options o = parse(argc, argv);
	lam_err err;
	lam_model *model = lam_model_open(o.model, &err);
	if (!model)
		lam_cli_die(&err);
	const lam_settings *settings = model->settings;
	if (settings->learned_positions && (size_t)o.context > settings->context)
		lam_cli_usage("--ctx: %s has learned only %zu positions", o.model,
			      settings->context);
	o.context = o.context ? o.context : (int64_t)settings->context;

	if (o.count_layers) {
		printf("%d\n", model->layers);
	} else {
		lam_cli_refuse_terminal("a tensor stream",
					"pipe it to token-sample or tensor-dump");
		(o.backward ? run_backward : run_forward)(model, &o);
	}
	lam_model_close(model);
	return lam_cli_finish(LAM_EXIT_OK);
}
