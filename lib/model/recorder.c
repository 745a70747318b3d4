#include "model/recorder.h"

#include <fnmatch.h>

static const lam_dump_name tokens_name = { .label = "tokens" };

lam_dump_name lam_node_dump_name(const lam_model *model, const lam_node *node, size_t step)
{
	lam_dump_name name = { step, node->layer, 1, node->label };
	const lam_node *other = node;
	while (other > model->nodes && other[-1].layer == node->layer)
		other--;
	for (; other < model->nodes + model->count && other->layer == node->layer; other++)
		name.order += other->dumped && lam_node_origin(other) < lam_node_origin(node);
	return name;
}

static bool matches(const char *glob, const lam_dump_name *name)
{
	char *whole = lam_dump_name_format(name);
	bool found = false;
	const char *part = whole;
	for (int dropped = 0; dropped < 3; dropped++) { /* the step, the layer, the number */
		part = strchr(part, '_') + 1;
		found |= fnmatch(glob, part, 0) == 0;
	}
	free(whole);
	return found;
}

static bool chosen(const lam_recorder *r, const lam_dump_name *name)
{
	for (size_t i = 0; i < r->globs.count; i++)
		if (matches(r->globs.items[i], name))
			return true;
	return r->globs.count == 0;
}

static bool wants(void *context, const lam_node *node)
{
	const lam_recorder *r = context;
	lam_dump_name name = lam_node_dump_name(r->model, node, 0);
	return node->dumped && chosen(r, &name);
}

static bool see(void *context, const lam_node *node, const lam_step *step, const float *rows,
		lam_err *err)
{
	const lam_recorder *r = context;
	lam_dump_name name = lam_node_dump_name(r->model, node, step->position);
	return lam_dump_put(r->dump, &name, rows, step->tokens, node->width, err);
}

static bool check_glob(const lam_recorder *r, const char *glob, lam_err *err)
{
	const lam_model *model = r->model;
	for (size_t i = 0; i < r->further_count; i++)
		if (matches(glob, &r->further[i]))
			return true;
	for (const lam_node *node = model->nodes; node < model->nodes + model->count; node++) {
		lam_dump_name name = lam_node_dump_name(model, node, 0);
		if (node->dumped && matches(glob, &name))
			return true;
	}
	return matches(glob, &tokens_name) ||
	       lam_fail(err, "%s: has no label that matches %s", model->source->path, glob);
}

bool lam_recorder_open(lam_recorder *r, const lam_model *model, int first_layer, const char *path,
		       lam_err *err)
{
	r->model = model;
	for (size_t i = 0; i < r->globs.count; i++)
		if (!check_glob(r, r->globs.items[i], err))
			return false;
	return (r->dump = lam_dump_open(path, first_layer, err)) != NULL;
}

bool lam_recorder_start(lam_recorder *r, lam_stage *stage, const char *path, lam_err *err)
{
	stage->watcher = (lam_watcher){ wants, see, r };
	return lam_recorder_open(r, stage->model, stage->first, path, err);
}

bool lam_recorder_put(const lam_recorder *r, const lam_dump_name *name, const float *values,
		      size_t rows, size_t width, lam_err *err)
{
	return !r->dump || !chosen(r, name) ||
	       lam_dump_put(r->dump, name, values, rows, width, err);
}

bool lam_recorder_put_tokens(const lam_recorder *r, const lam_step *step, lam_err *err)
{
	lam_dump_name name = tokens_name;
	name.step = step->position;
	float *ids = lam_alloc(step->tokens, sizeof *ids);
	for (size_t t = 0; t < step->tokens; t++)
		ids[t] = (float)step->ids[t];
	bool ok = lam_recorder_put(r, &name, ids, step->tokens, 0, err);
	free(ids);
	return ok;
}

/* A stage that starts from a dump passes on what later ones read of the layers before it. */
static bool put_inherited(lam_recorder *r, const lam_stage *s, const lam_step *step, lam_err *err)
{
	for (size_t n = 0; s->embedded && n < s->plan.first; n++) {
		const lam_node *node = &s->model->nodes[n];
		if (lam_plan_crosses(&s->plan, n, s->plan.end) && wants(r, node) &&
		    !see(r, node, step, lam_stage_rows(s, node, step, step->tokens), err))
			return false;
	}
	return true;
}

/* The hidden state that goes into a layer, while a stage that borders there holds it. */
static lam_str state_before(const lam_stage *stage, int layer, const lam_step *step)
{
	const lam_node *node = layer ? lam_model_find(stage->model, layer - 1, "output") : NULL;
	return node ? (lam_str){ (const char *)lam_stage_rows(stage, node, step, step->tokens),
				 step->tokens * node->width * sizeof(float) }
		    : (lam_str){ 0 };
}

bool lam_recorder_run(lam_recorder *r, lam_stage *stage, const lam_step *step, lam_err *err)
{
	if (!r->dump)
		return lam_stage_run(stage, step, err);
	if (!lam_dump_step(r->dump, step->position, state_before(stage, stage->first, step), err) ||
	    ((stage->first == 0 || stage->embedded) && !lam_recorder_put_tokens(r, step, err)) ||
	    !put_inherited(r, stage, step, err))
		return false;
	if (!lam_stage_run(stage, step, err)) {
		lam_err ignored; /* the dump shows where a NaN came from */
		lam_dump_commit(r->dump, &ignored);
		return false;
	}
	return lam_stage_has_head(stage) ||
	       lam_dump_hand_on(r->dump, stage->end, state_before(stage, stage->end, step), err);
}

bool lam_recorder_finish(lam_recorder *r, lam_err *err)
{
	bool ok = !r->dump || lam_dump_commit(r->dump, err);
	lam_dump_close(r->dump);
	return ok;
}
