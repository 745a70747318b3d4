#include "model/architecture.h"

/* The linker's names for the two ends of LAM_ARCHITECTURE's list. */
extern const lam_architecture *const listed[] __asm__("__start_lam_architectures");
extern const lam_architecture *const listed_end[] __asm__("__stop_lam_architectures");

static bool answers_to(const lam_architecture *a, const lam_config *c)
{
	for (size_t i = 0; c->root && i < LAM_COUNT(a->model_types) && a->model_types[i]; i++)
		if (strcmp(a->model_types[i], c->architecture) == 0)
			return true;
	return !c->root && strcmp(a->name, c->architecture) == 0;
}

static const lam_architecture *find_architecture(lam_config *c)
{
	char names[256] = "";
	for (const lam_architecture *const *a = listed; a != listed_end; a++) {
		if (answers_to(*a, c))
			return *a;
		size_t used = strlen(names);
		snprintf(names + used, sizeof names - used, "%s%s", used ? ", " : "", (*a)->name);
	}
	lam_config_fail(c, "the architecture %s is not implemented; these are: %s", c->architecture,
			names);
	return NULL;
}

static void read_layer(const lam_model *m, lam_config *c, lam_settings *s)
{
	m->architecture->read(c, s);
	lam_config_refuse_unread(c);
	s->query_width = s->heads * s->head_size;
	s->key_width = s->kv_heads * s->head_size;
	if (s->heads % s->kv_heads)
		lam_config_fail(c, "%zu query heads cannot share %zu key heads", s->heads,
				s->kv_heads);
}

static bool read_settings(lam_model *m, lam_config *c)
{
	lam_settings first = { 0 };
	m->architecture = find_architecture(c);
	if (!m->architecture)
		return false;
	read_layer(m, c, &first);
	lam_settings *all = lam_arena_alloc(&m->arena, first.layers, sizeof *all);
	all[0] = first;
	for (c->layer = 1; c->layer < first.layers && !c->failed; c->layer++) {
		read_layer(m, c, &all[c->layer]);
		if (all[c->layer].width != first.width)
			lam_config_fail(c, "layers of different widths are not implemented");
		const lam_settings *own = &all[c->layer], *keys = own - own->key_distance;
		if (own->kv_heads != keys->kv_heads || own->head_size != keys->head_size)
			lam_config_fail(c, "layer %zu shares keys that have another shape",
					c->layer);
	}
	m->settings = all;
	m->layers = (int)first.layers;
	return !c->failed;
}

lam_model *lam_model_describe(lam_source *source, lam_err *err)
{
	lam_model *m = lam_alloc(1, sizeof *m);
	lam_config c;
	bool ok = lam_config_open(&c, source, &m->arena, err) && read_settings(m, &c);
	lam_config_close(&c);
	if (!ok) {
		lam_model_close(m);
		return NULL;
	}
	m->source = source;
	lam_bind(m);
	return m;
}

bool lam_model_runs(const lam_model *m, lam_err *err)
{
	lam_lines faults = { 0 };
	lam_model_check(m, &faults);
	bool ok = !faults.count || lam_fail(err, "%s: %s", m->source->path, faults.items[0]);
	lam_lines_free(&faults);
	return ok;
}

lam_model *lam_model_open(const char *path, lam_err *err)
{
	lam_source *source = lam_source_open(path, err);
	lam_model *m = source && lam_source_need_tensors(source, err)
			       ? lam_model_describe(source, err)
			       : NULL;
	if (!m) {
		lam_source_close(source);
		return NULL;
	}
	if (lam_model_runs(m, err))
		return m;
	lam_model_close(m);
	return NULL;
}

void lam_model_close(lam_model *m)
{
	if (!m)
		return;
	lam_source_close(m->source);
	lam_arena_free(&m->arena);
	free(m);
}

size_t lam_model_layer_start(const lam_model *m, int layer)
{
	size_t first = 0;
	for (size_t end = m->count; first < end;) {
		size_t middle = (first + end) / 2;
		if (m->nodes[middle].layer < layer)
			first = middle + 1;
		else
			end = middle;
	}
	return first;
}

const lam_node *lam_model_find(const lam_model *m, int layer, const char *label)
{
	for (size_t i = lam_model_layer_start(m, layer + 1); i-- && m->nodes[i].layer == layer;)
		if (strcmp(m->nodes[i].label, label) == 0)
			return &m->nodes[i];
	return NULL;
}

const lam_node *lam_node_origin(const lam_node *node)
{
	while (node->inputs[0] && node->inputs[0]->layer == node->layer &&
	       strcmp(node->inputs[0]->label, node->label) == 0)
		node = node->inputs[0];
	return node;
}
