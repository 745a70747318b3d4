/* token-sample: logits to ids, and with --feed the loop that makes a model write. */
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include "formats/json.h"
#include "text/generator.h"

static const char *const stop_names[] = {
	[LAM_STOP_END] = "end",
	[LAM_STOP_TEXT] = "stop",
	[LAM_STOP_LENGTH] = "length",
	[LAM_STOP_CONTEXT] = "context",
	[LAM_STOP_INTERRUPT] = "interrupt",
};

typedef struct {
	lam_generation how;
	lam_answer blank; /* what each answer starts as */
	int64_t feed, prompts, report;
	bool stats;
	int status;
} job;

static volatile sig_atomic_t interrupted;

static void on_interrupt(int number)
{
	interrupted = number;
}

static bool write_report(const job *j, lam_str text, const lam_outcome *o, lam_err *err)
{
	json_t *report =
		json_pack("{s:s%, s:s, s:I, s:I}", "text", text.data, text.size, "stop",
			  stop_names[o->stop], "prompt_tokens", (json_int_t)o->prompt_tokens,
			  "generated_tokens", (json_int_t)o->tokens);
	if (j->how.sampling.temperature > 0)
		json_object_set_new(report, "seed", json_integer(j->how.sampling.seed));
	char *line = json_dumps(report, isatty((int)j->report) ? JSON_ENSURE_ASCII : 0);
	json_decref(report);
	if (!line)
		lam_cli_out_of_memory();
	bool ok = dprintf((int)j->report, "%s\n", line) > 0 || lam_fail_errno(err, "--report");
	free(line);
	return ok;
}

static bool conclude(job *j, lam_str text, const lam_outcome *o, lam_err *err)
{
	if (j->stats)
		lam_cli_note("%zu prompt tokens in %.3f s; %zu tokens in %.3f s, %.1f a second; "
			     "%zu passes, %zu of %zu drafts accepted",
			     o->prompt_tokens, o->first_seconds, o->tokens, o->later_seconds,
			     o->tokens ? (double)(o->tokens - 1) / o->later_seconds : 0, o->passes,
			     o->accepted, o->drafted);
	if (o->stop == LAM_STOP_CONTEXT) {
		lam_cli_note("the answer was cut: the context of %zu tokens is full",
			     o->prompt_tokens + o->tokens - 1);
		j->status = LAM_EXIT_DIFFER;
	}
	if (j->prompts >= 0 && !lam_write(STDOUT_FILENO, "standard output", "\n", 1, err))
		return false;
	return j->report < 0 || write_report(j, text, o, err);
}

static bool answer(job *j, lam_generator *generator, lam_err *err)
{
	lam_answer said = j->blank;
	lam_outcome outcome;
	bool ok = lam_generator_answer(generator, &said, &outcome, err) &&
		  (!outcome.prompt_tokens ||
		   conclude(j, lam_buffer_bytes(&said.text), &outcome, err));
	lam_answer_free(&said);
	return ok;
}

static bool answer_prompts(job *j, lam_generator *generator, lam_err *err)
{
	lam_ids_reader *reader =
		lam_ids_reader_open((int)j->prompts, "--prompts", SIZE_MAX, LAM_MAX_IDS);
	const lam_ids_line *prompt;
	bool ok = true;
	/* A model that fails between prompts ends the wait, and draining its stream says so. */
	while (ok && lam_ids_await(reader, STDIN_FILENO) &&
	       (ok = lam_ids_read(reader, &prompt, err)) && prompt)
		ok = lam_generator_ask(generator, prompt, err) && answer(j, generator, err);
	lam_ids_reader_close(reader);
	return ok;
}

/* Whoever reads an output learns of its end now, and not when the model has shut down. */
static bool close_outputs(const job *j, lam_err *err)
{
	if (j->feed > STDERR_FILENO)
		close((int)j->feed);
	if (j->report > STDERR_FILENO && j->report != j->feed)
		close((int)j->report);
	return freopen("/dev/null", "w", stdout) || lam_fail_errno(err, "/dev/null");
}

static void need_descriptor(const char *option, int64_t fd, int wrong_mode, char redirection)
{
	int flags = fcntl((int)fd, F_GETFL);
	if (fd >= 0 && (flags < 0 || (flags & O_ACCMODE) == wrong_mode))
		lam_cli_usage("--%s %d: the shell must open it, as in %d%cFILE", option, (int)fd,
			      (int)fd, redirection);
}

static void check_usage(const job *j, const char *model)
{
	if (strcmp(model, "-") == 0)
		lam_cli_usage("standard input holds the logits, so it cannot be the model too");
	if (j->prompts >= 0 && j->feed < 0)
		lam_cli_usage("--prompts needs --feed");
	need_descriptor("feed", j->feed, O_RDONLY, '>');
	need_descriptor("report", j->report, O_RDONLY, '>');
	need_descriptor("prompts", j->prompts, O_WRONLY, '<');
	for (size_t i = 0; i < j->blank.stops.count; i++)
		if (!*j->blank.stops.items[i])
			lam_cli_usage("--stop needs some text");
}

int main(int argc, char **argv)
{
	const char *model = NULL;
	job j = { .how = { lam_sampling_defaults, .limit = -1, .interrupted = &interrupted },
		  .blank = { .fd = STDOUT_FILENO, .decoder.replaces = true },
		  .feed = -1,
		  .prompts = -1,
		  .report = -1 };
	lam_sampling *s = &j.how.sampling;
	const lam_opt opts[] = {
		LAM_ARG("MODEL", &model, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_OPT_INT('n', "max-tokens", "N", &j.how.limit, -1, INT32_MAX,
			    "end an answer after N tokens (-1: no limit)"),
		LAM_OPT_REAL(0, "temp", "T", &s->temperature, 0, 1e6,
			     "temperature; 0 takes the likeliest token (0.8)"),
		LAM_OPT_INT(0, "top-k", "K", &s->top_k, 0, INT32_MAX,
			    "keep the K likeliest tokens; 0 keeps all (40)"),
		LAM_OPT_REAL(0, "top-p", "P", &s->top_p, 0, 1,
			     "keep the likeliest that together reach P (0.95)"),
		LAM_OPT_REAL(0, "min-p", "P", &s->min_p, 0, 1,
			     "drop tokens under P times as likely as the best (0.05)"),
		LAM_OPT_REAL(0, "repeat-penalty", "X", &s->repeat_penalty, 1e-3, 1e3,
			     "make recent tokens less likely; 1 does not (1)"),
		LAM_OPT_INT(0, "repeat-last-n", "N", &s->repeat_window, -1, INT32_MAX,
			    "how many tokens are recent; -1 is all (64)"),
		LAM_OPT_INT(0, "seed", "N", &s->seed, -1, INT64_MAX,
			    "make the draws repeatable (-1: a random seed)"),
		LAM_OPT_FLAG(0, "ignore-eos", &j.how.ignores_end, "never draw an end of text"),
		LAM_OPT_WORDS(0, "stop", "TEXT", &j.blank.stops,
			      "end an answer before TEXT; may be repeated"),
		LAM_OPT_FLAG(0, "no-draft", &j.how.never_drafts,
			     "do not speculate: the same answer, a token a pass"),
		LAM_OPT_FLAG(0, "stats", &j.stats, "print counts and speeds on standard error"),
		LAM_OPT_INT(0, "feed", "FD", &j.feed, 1, INT32_MAX,
			    "write the model's next step to this descriptor"),
		LAM_OPT_INT(0, "prompts", "FD", &j.prompts, 3, INT32_MAX,
			    "feed each line of ids from this descriptor, and answer it"),
		LAM_OPT_INT(0, "report", "FD", &j.report, 1, INT32_MAX,
			    "write a line of JSON there after each answer"),
		LAM_OPT_FLAG(0, "whole", &j.blank.decoder.at_start,
			     "the report's text is as token-decode --whole gives it"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "draw token ids from the logits on standard input", opts);
	check_usage(&j, model);
	signal(SIGUSR1, on_interrupt);
	j.how.feed = (int)j.feed;
	uint32_t entropy;
	if (s->seed < 0 && getentropy(&entropy, sizeof entropy) == 0)
		s->seed = entropy;

	lam_err err;
	lam_source *source = lam_source_open(model, &err);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	lam_generator *generator = vocab ? lam_generator_open(source, vocab, &j.how, &err) : NULL;
	j.blank.decoder.vocab = vocab;
	if (!generator || !(j.prompts < 0 ? answer : answer_prompts)(&j, generator, &err) ||
	    !close_outputs(&j, &err) || !lam_generator_drain(generator, &err))
		lam_cli_die(&err);
	lam_generator_close(generator);
	lam_vocab_close(vocab);
	lam_source_close(source);
	free(j.blank.stops.items);
	return lam_cli_finish(j.status);
}
