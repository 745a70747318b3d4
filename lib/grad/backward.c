#include "grad/backward.h"

#include "base/progress.h"
#include "formats/stream.h"
#include "grad/walk.h"
#include "text/ids.h"

typedef struct {
	lam_walk walk;
	lam_recorder recorder;
	lam_arena arena;
} run;

static lam_dump_name result_name(run *r, const lam_node *node)
{
	lam_dump_name name = lam_node_dump_name(r->walk.model, node, 0);
	name.label = lam_arena_format(&r->arena, "grad_%s", name.label);
	return name;
}

/* A name loses its prefix and its layer, which checkpoints spell differently. Weights outside the
 * layers go with layer 0, and all get the number 0: a walk backwards meets them
 * after their causes. */
static lam_dump_name weight_name(run *r, const lam_weight *weight)
{
	const char *name = weight->name, *own = name;
	for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
		size_t digits = strspn(dot + 1, "0123456789");
		if (digits && dot[digits + 1] == '.')
			return (lam_dump_name){ 0, (int)strtol(dot + 1, NULL, 10), 0,
						lam_arena_format(&r->arena, "grad_%s",
								 dot + digits + 2) };
		own = strchr(dot + 1, '.') ? dot + 1 : own;
	}
	return (lam_dump_name){ .label = lam_arena_format(&r->arena, "grad_%s", own) };
}

static void list_gradients(run *r, bool weights)
{
	const lam_model *m = r->walk.model;
	size_t most = m->count, count = 0;
	for (size_t n = 0; n < m->count; n++)
		most += m->nodes[n].weight_count;
	lam_dump_name *names = lam_arena_alloc(&r->arena, most, sizeof *names);
	for (const lam_node *node = m->nodes; node < m->nodes + m->count; node++)
		if (node->dumped)
			names[count++] = result_name(r, node);
	lam_weight_walk all = lam_weights_of(m, 0, m->count);
	for (const lam_weight *w; weights && (w = lam_next_weight(&all));)
		names[count++] = weight_name(r, w);
	r->recorder.further = names;
	r->recorder.further_count = count;
}

static bool put_result(void *context, const lam_node *node, const float *gradient, lam_err *err)
{
	run *r = context;
	lam_dump_name name = result_name(r, node);
	return !node->dumped ||
	       lam_recorder_put(&r->recorder, &name, gradient, r->walk.tokens, node->width, err);
}

static bool put_weight(void *context, const lam_node *node, const lam_weight *weight,
		       const float *gradient, lam_err *err)
{
	(void)node;
	run *r = context;
	lam_dump_name name = weight_name(r, weight);
	size_t width = weight->tensor->shape[weight->rank - 1];
	return lam_recorder_put(&r->recorder, &name, gradient, weight->tensor->count / width, width,
				err);
}

static bool put_forward(run *r, lam_err *err)
{
	const lam_walk *w = &r->walk;
	bool ok = lam_dump_step(r->recorder.dump, 0, (lam_str){ 0 }, err) &&
		  lam_recorder_put_tokens(&r->recorder, &(lam_step){ 0, w->tokens, w->ids }, err);
	for (size_t n = 0; ok && n < w->model->count; n++) {
		const lam_node *node = &w->model->nodes[n];
		lam_dump_name name = lam_node_dump_name(w->model, node, 0);
		ok = !node->dumped || lam_recorder_put(&r->recorder, &name, w->results[n],
						       w->tokens, node->width, err);
	}
	return ok;
}

static bool both_passes(run *r, lam_backward *job, lam_err *err)
{
	double start = lam_seconds();
	if (!lam_walk_forward(&r->walk, err) || (job->dump && !put_forward(r, err)))
		return false;
	job->loss = r->walk.loss;
	job->forward_seconds = lam_seconds() - start;
	lam_gradient_sink sink = { put_result, job->weights ? put_weight : NULL, r };
	bool ok = lam_walk_backward(&r->walk, &sink, err);
	job->backward_seconds = lam_seconds() - start - job->forward_seconds;

	lam_err ignored; /* after a failure, the dump shows where a NaN came from */
	ok = lam_recorder_finish(&r->recorder, ok ? err : &ignored) && ok;
	r->recorder.dump = NULL;
	return ok;
}

static bool write_logits(const lam_walk *w, const lam_backward *job, int out, lam_err *err)
{
	const lam_model *m = w->model;
	const lam_node *node = &m->nodes[m->count - 1];
	uint64_t id = lam_source_id(m->source);
	lam_stream_begin(out);
	for (size_t t = job->all_logits ? 0 : w->tokens - 1; t < w->tokens; t++) {
		size_t from = job->all_logits ? t : 0;
		lam_frame frame = {
			.tensor = node->label,
			.layer = node->layer,
			.model = id,
			.context = job->context,
			.position = from,
			.tokens = w->ids + from,
			.token_count = t + 1 - from,
			.continues = t + 1 < w->tokens,
			.rows = 1,
			.width = node->width,
			.data = w->results[m->count - 1] + t * node->width,
		};
		if (!lam_stream_write(out, "standard output", &frame, err))
			return false;
	}
	return lam_stream_end(out, "standard output", err);
}

static bool read_sequence(run *r, lam_backward *job, lam_err *err)
{
	const lam_settings *s = r->walk.model->settings;
	lam_ids_line line;
	if (!lam_ids_read_file("-", s->vocabulary, &line, &r->arena, err))
		return false;
	r->walk.ids = line.ids;
	r->walk.tokens = job->tokens = line.count;
	if (line.count < 2)
		return lam_fail(err, "standard input: a next-token loss needs at least two ids");
	return line.count <= job->context ||
	       lam_fail(err, "standard input: %zu tokens do not fit the context of %zu", line.count,
			job->context);
}

bool lam_backward_run(lam_backward *job, lam_model *model, int out, lam_err *err)
{
	lam_compute compute = { 0 };
	run r = { { model, &compute }, { job->globs } };
	if (job->globs.count)
		list_gradients(&r, job->weights);
	bool ok = read_sequence(&r, job, err) &&
		  lam_compute_start(&compute, job->threads, true, err) &&
		  (!job->dump || lam_recorder_open(&r.recorder, model, 0, job->dump, err)) &&
		  both_passes(&r, job, err) && write_logits(&r.walk, job, out, err);
	lam_dump_close(r.recorder.dump);
	lam_walk_free(&r.walk);
	lam_compute_stop(&compute);
	lam_arena_free(&r.arena);
	return ok;
}
