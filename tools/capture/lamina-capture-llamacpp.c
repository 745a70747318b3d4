/* lamina-capture-llamacpp: runs lines of token ids through llama.cpp, and dumps its tensors. */
#include <unistd.h>

#include "base/cli.h"
#include "base/machine.h"
#include "compare/gap.h"
#include "text/ids.h"
#include "tools/capture/graph.h"

/* Ports live in forks of any age, and llama_decode is the call that all of them have. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum { BATCH = 512 }; /* a longer line becomes several steps */

/* With 8-bit activations, the last bit of one op can move the logits by some percent. */
#define FUSION_ERROR 0.2

/* Watching splits the graph, which can hide a bug in a fused op. So a second context runs too. */
typedef struct {
	struct llama_context *watched, *plain;
	graph_watcher *watcher;
	lam_dump *dump;
	size_t vocabulary, length;
	double fusion_error;
} capture;

static char first_error[256];

static void keep_first_error(enum ggml_log_level level, const char *text, void *context)
{
	(void)context;
	if (level == GGML_LOG_LEVEL_ERROR && !*first_error)
		snprintf(first_error, sizeof first_error, "%.*s", (int)strcspn(text, "\n"), text);
}

static const float *decode(struct llama_context *context, const int32_t *ids, size_t count)
{
	int8_t all[BATCH];
	memset(all, true, sizeof all);
	struct llama_batch batch = llama_batch_get_one((llama_token *)ids, (int32_t)count);
	batch.logits = all;
	return llama_decode(context, batch) ? NULL : llama_get_logits(context);
}

static bool run_step(capture *c, const int32_t *ids, size_t count, lam_err *err)
{
	if (c->length + count > llama_n_ctx(c->watched))
		return lam_fail(err, "standard input: more than %u tokens; --ctx makes room",
				llama_n_ctx(c->watched));
	const float *logits = decode(c->watched, ids, count), *plain = decode(c->plain, ids, count);
	if (!logits || !plain)
		return lam_fail(err, "llama.cpp failed at position %zu: %s", c->length,
				first_error);
	lam_gap gap = lam_gap_of(logits, plain, count * c->vocabulary);
	if (gap.nans[0] != gap.nans[1] || !gap.clashes)
		c->fusion_error = LAM_MAX(c->fusion_error, lam_gap_error(&gap, 0));
	c->length += count;
	return lam_dump_step(c->dump, c->length - count, (lam_str){ 0 }, err) &&
	       graph_write(c->watcher, c->dump, c->length - count, ids, count, logits, err);
}

static bool rewind_to(capture *c, size_t position, lam_err *err)
{
	if (position > c->length)
		return lam_fail(err, "standard input: @%zu lies past the last token", position);
	c->length = position;
	if (!llama_memory_seq_rm(llama_get_memory(c->watched), 0, (llama_pos)position, -1) ||
	    !llama_memory_seq_rm(llama_get_memory(c->plain), 0, (llama_pos)position, -1))
		return lam_fail(err, "standard input: llama.cpp cannot rewind this model");
	return lam_dump_step(c->dump, position, (lam_str){ 0 }, err);
}

static bool run_lines(capture *c, lam_err *err)
{
	lam_ids_reader *reader =
		lam_ids_reader_open(STDIN_FILENO, "standard input", c->vocabulary, LAM_MAX_IDS);
	const lam_ids_line *line;
	bool ok;
	while ((ok = lam_ids_read(reader, &line, err)) && line) {
		ok = !line->rewinds || rewind_to(c, line->position, err);
		for (size_t at = 0; ok && at < line->count; at += BATCH)
			ok = run_step(c, line->ids + at, LAM_MIN(line->count - at, (size_t)BATCH),
				      err);
		if (!ok)
			break;
	}
	lam_ids_reader_close(reader);
	return ok && (c->length || lam_fail(err, "standard input: no token ids")) &&
	       lam_dump_commit(c->dump, err);
}

static bool start(capture *c, struct llama_model *model, struct llama_context_params params)
{
	c->vocabulary = (size_t)llama_vocab_n_tokens(llama_model_get_vocab(model));
	c->watcher = graph_watcher_open(model);
	c->plain = llama_init_from_model(model, params);
	params.cb_eval = graph_watch;
	params.cb_eval_user_data = c->watcher;
	c->watched = llama_init_from_model(model, params);
	return c->plain && c->watched;
}

int main(int argc, char **argv)
{
	const char *path = NULL, *dump = NULL;
	int64_t threads = lam_usable_cpus(), context = 4096, gpu_layers = -1;
	int flash = 0;
	const lam_opt opts[] = {
		LAM_ARG("MODEL", &path, "a GGUF"),
		LAM_OPT_TEXT(0, "dump", "DIR", &dump, "the folder, or the .tet, to write"),
		LAM_OPT_INT('t', "threads", "N", &threads, 1, 512, "how many to use (one per CPU)"),
		LAM_OPT_INT(0, "ctx", "N", &context, 1, 1 << 24,
			    "room for this many tokens (4096)"),
		LAM_OPT_INT(0, "gpu-layers", "N", &gpu_layers, 0, 9999,
			    "how many go to a GPU (all)"),
		LAM_OPT_CHOICE(0, "flash-attn", "auto|off|on", &flash, "flash attention (auto)"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "run lines of token ids through llama.cpp, and dump its tensors",
		      opts);
	if (!dump)
		lam_cli_usage("missing --dump DIR");

	llama_log_set(keep_first_error, NULL);
	ggml_backend_load_all();
	llama_backend_init();
	struct llama_model_params model_params = llama_model_default_params();
	model_params.n_gpu_layers = (int32_t)gpu_layers;
	struct llama_context_params params = llama_context_default_params();
	params.n_ctx = (uint32_t)context;
	params.n_batch = params.n_ubatch = BATCH;
	params.n_threads = params.n_threads_batch = (int32_t)threads;
	params.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_AUTO + flash;

	lam_err err;
	capture c = { 0 };
	struct llama_model *model = llama_model_load_from_file(path, model_params);
	if (!model || !start(&c, model, params)) {
		lam_err_set(&err, "%s: llama.cpp cannot load it: %s", path, first_error);
		lam_cli_die(&err);
	}
	c.dump = lam_dump_open(dump, 0, &err);
	if (!c.dump || !run_lines(&c, &err))
		lam_cli_die(&err);
	bool hidden = c.fusion_error > FUSION_ERROR;
	if (hidden)
		lam_cli_note(
			"unwatched, the logits differ by %.2g: a fused op may be wrong, which the "
			"dump does not show",
			c.fusion_error);

	lam_dump_close(c.dump);
	llama_free(c.watched);
	llama_free(c.plain);
	graph_watcher_close(c.watcher);
	llama_model_free(model);
	return lam_cli_finish(hidden ? LAM_EXIT_DIFFER : LAM_EXIT_OK);
}
