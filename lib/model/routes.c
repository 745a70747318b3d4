#include "model/routes.h"

#include "model/mixture.h"

static bool other_wants(const lam_routes *r, const lam_node *node)
{
	return r->other.wants && r->other.wants(r->other.context, node);
}

static bool wants(void *context, const lam_node *node)
{
	return node->op == &lam_op_route || other_wants(context, node);
}

static size_t layer_count(const lam_routes *r)
{
	return (size_t)(r->stage->end - r->stage->first);
}

static bool see(void *context, const lam_node *node, const lam_step *step, const float *rows,
		lam_err *err)
{
	const lam_routes *r = context;
	for (size_t t = 0; node->op == &lam_op_route && t < step->tokens; t++) {
		uint32_t chosen[LAM_MAX_EXPERTS];
		size_t count = lam_chosen(rows + t * node->width, node->width, chosen);
		lam_routing_add(&r->layers[node->layer - r->stage->first], chosen, count);
	}
	if (node == r->last) {
		lam_routing_write(r->layers, layer_count(r), step->position, step->tokens,
				  r->output->stream);
		for (size_t i = 0; i < layer_count(r); i++)
			lam_routing_free(&r->layers[i]);
	}
	return !other_wants(r, node) || r->other.see(r->other.context, node, step, rows, err);
}

bool lam_routes_start(lam_routes *r, lam_stage *s, const char *path, lam_err *err)
{
	const lam_model *m = s->model;
	*r = (lam_routes){ s, .other = s->watcher };
	for (size_t n = lam_model_layer_start(m, s->first); n < lam_model_layer_start(m, s->end);
	     n++)
		if (m->nodes[n].op == &lam_op_route)
			r->last = &m->nodes[n];
	if (!r->last)
		return lam_fail(err, "%s: these layers have no experts, and so no routes",
				m->source->path);
	if (strcmp(path, "-") == 0)
		return lam_fail(err, "the routes cannot share standard output with the tensors");
	if (!(r->output = lam_output_open(path, err)))
		return false;
	r->layers = lam_alloc(layer_count(r), sizeof *r->layers);
	s->watcher = (lam_watcher){ wants, see, r };
	return true;
}

bool lam_routes_finish(lam_routes *r, lam_err *err)
{
	bool ok = !r->output || lam_output_commit(r->output, err);
	lam_output_close(r->output);
	free(r->layers);
	return ok;
}
