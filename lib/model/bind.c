/* bind.c: from an architecture's tables to a model's nodes. */
#include <assert.h>

#include "formats/stream.h"
#include "model/architecture.h"

#define SETTING(type, settings, offset) (*(const type *)((const char *)(settings) + (offset)))

size_t lam_bind_width(const lam_binder *b, const lam_node *node, size_t otherwise)
{
	return b->row->width ? SETTING(size_t, node->settings, b->row->width) : otherwise;
}

size_t lam_bind_entries(const lam_binder *b, const lam_node *node)
{
	return b->row->entries ? SETTING(size_t, node->settings, b->row->entries)
			       : node->settings->vocabulary;
}

/* Of the names "a|b", the first that the folder has; if it has none, the first. */
static const char *name_in_folder(lam_model *m, const char *prefix, const char *names,
				  const char *suffix)
{
	int length = (int)strcspn(names, "|");
	const char *name = lam_arena_format(&m->arena, "%s%.*s%s", prefix, length, names, suffix);
	if (!names[length] || lam_source_find(m->source, name))
		return name;
	const char *other = name_in_folder(m, prefix, names + length + 1, suffix);
	return lam_source_find(m->source, other) ? other : name;
}

static void name_weight(const lam_binder *b, const lam_row *row, const char *suffix, lam_weight *w)
{
	lam_model *m = b->model;
	bool in_layer = b->layer >= 0 && !row->outside;
	w->name = w->role =
		in_layer ? lam_arena_format(&m->arena, "blk.%d.%s%s", b->layer, row->gguf, suffix)
			 : lam_arena_format(&m->arena, "%s%s", row->gguf, suffix);
	if (!m->source->gguf) {
		const char *prefix = row->tied ? "" : b->prefix;
		if (in_layer)
			prefix = lam_arena_format(&m->arena, "%s%s.%d.", prefix,
						  m->architecture->layer_name, b->layer);
		w->name = name_in_folder(m, prefix, row->folder, suffix);
	}
	w->tensor = lam_source_find(m->source, w->name);
}

bool lam_bind_has(const lam_binder *b, const char *suffix)
{
	lam_weight w = { 0 };
	name_weight(b, b->row, suffix, &w);
	return w.tensor;
}

void lam_bind_weight(lam_binder *b, lam_node *node, const char *suffix, lam_weight w)
{
	if (b->row->gguf)
		name_weight(b, b->row, suffix, &w);
	else
		w.name = w.role = node->label;
	w.borrowed = !w.tensor && !w.optional && b->row->tied && node->settings->tied;
	if (w.borrowed)
		name_weight(b, b->row->tied, suffix, &w);
	w.transposed = w.rank == 2 && b->layer >= 0 && b->model->architecture->transposed &&
		       !b->model->source->gguf && !(w.tensor && w.tensor->panels);

	if (node->weight_count == b->capacity) {
		b->capacity = LAM_MAX(2 * b->capacity, 2u);
		lam_weight *more = lam_arena_alloc(&b->model->arena, b->capacity, sizeof *more);
		if (node->weights)
			memcpy(more, node->weights, node->weight_count * sizeof *more);
		node->weights = more;
	}
	node->weights[node->weight_count++] = w;
}

static bool is_among(const char *label, const char *labels)
{
	for (size_t n; *labels; labels += n + (labels[n] == '|')) {
		n = strcspn(labels, "|");
		if (lam_str_is((lam_str){ labels, n }, label))
			return true;
	}
	return false;
}

static const lam_node *latest(const lam_model *m, const char *labels, int layer)
{
	const lam_node *node = m->nodes + m->count;
	do
		assert(node > m->nodes);
	while (!is_among((--node)->label, labels) || node->layer > layer);
	return node;
}

static void add_node(lam_binder *b, int layer, const lam_settings *settings)
{
	lam_model *m = b->model;
	const lam_row *row = b->row;
	lam_node node = {
		.label = row->label + (row->label[0] == '.'),
		.layer = layer,
		.dumped = row->label[0] != '.',
		.op = row->op,
		.settings = settings,
		.factor = row->factor ? SETTING(float, settings, row->factor) : 1,
	};
	int back = row->back ? (int)SETTING(size_t, settings, row->back) : 0;
	for (int i = 0; i < LAM_MAX_INPUTS && row->inputs[i]; i++)
		node.inputs[i] = latest(m, row->inputs[i], i ? layer - back : layer);
	node.width = node.inputs[0] ? node.inputs[0]->width : 0;
	b->capacity = 0;
	if (node.op->bind)
		node.op->bind(b, &node);
	for (size_t i = m->count; i-- && m->nodes[i].layer == layer;)
		m->nodes[i].dumped &= strcmp(m->nodes[i].label, node.label) != 0;
	m->nodes[m->count++] = node;
}

static void excuse_weight(const lam_binder *b)
{
	lam_weight w = { 0 };
	name_weight(b, b->row, ".weight", &w);
	if (w.tensor)
		b->model->idle[w.tensor - b->model->source->tensors] = true;
}

static void add_table(lam_binder *b, const lam_row *table, int layer, const lam_settings *settings)
{
	for (b->row = table; b->row && b->row->label; b->row++)
		if (!b->row->when || SETTING(bool, settings, b->row->when))
			add_node(b, layer, settings);
		else if (b->row->lingers)
			excuse_weight(b);
}

static size_t rows_in(const lam_row *table)
{
	size_t count = 0;
	while (table && table[count].label)
		count++;
	return count;
}

/* Checkpoints differ in what their names start with. The embedding's shows it. */
static const char *find_prefix(lam_model *m)
{
	const char *name =
		lam_arena_format(&m->arena, "%s.weight", m->architecture->embedding->folder);
	for (size_t i = 0; i < m->source->count; i++) {
		const char *own = m->source->tensors[i].name;
		if (lam_ends_with(own, name))
			return lam_arena_format(&m->arena, "%.*s",
						(int)(strlen(own) - strlen(name)), own);
	}
	return "model.";
}

void lam_bind(lam_model *m)
{
	static const lam_row input[] = { { "input", &lam_op_copy, { "output" } }, { 0 } };
	const lam_architecture *a = m->architecture;
	size_t rows = 1;
	for (size_t i = 0; i < LAM_MAX_TABLES; i++)
		rows += rows_in(a->layer[i]);
	rows = rows_in(a->embedding) + rows * (size_t)m->layers + rows_in(a->head);
	m->nodes = lam_arena_alloc(&m->arena, rows, sizeof *m->nodes);
	m->idle = lam_arena_alloc(&m->arena, m->source->count, sizeof *m->idle);

	lam_binder b = { m, .prefix = find_prefix(m), .layer = -1 };
	add_table(&b, a->embedding, 0, m->settings);
	for (b.layer = 0; b.layer < m->layers; b.layer++) {
		add_table(&b, input, b.layer, &m->settings[b.layer]);
		for (size_t i = 0; i < LAM_MAX_TABLES; i++)
			add_table(&b, a->layer[i], b.layer, &m->settings[b.layer]);
	}
	b.layer = -1;
	add_table(&b, a->head, LAM_HEAD_LAYER, m->settings);
}
