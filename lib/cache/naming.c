#include "cache/naming.h"

#include "cache/entry.h"
#include "cache/stamp.h"
#include "formats/gguf.h"
#include "model/architecture.h"

enum { CHUNK = 1 << 20 };

/* A digest of the library's sources, which rules.mk makes. */
extern const char lam_arithmetic[];

/* Settings come from the architecture's own keys. The others differ between quantizations. */
static void add_metadata(lam_digest *d, const lam_gguf *gguf)
{
	lam_str name = lam_gguf_string(gguf, "general.architecture");
	for (size_t i = 0; i < gguf->count; i++) {
		lam_str key = gguf->values[i].key;
		const char *end = i + 1 < gguf->count
					  ? gguf->values[i + 1].key.data - sizeof(uint64_t)
					  : gguf->bytes.data + gguf->bytes.size;
		if (key.size > name.size && memcmp(key.data, name.data, name.size) == 0)
			lam_digest_add(d, key.data, (size_t)(end - key.data));
	}
}

static lam_digest describe_model(const lam_stage *stage)
{
	lam_source *source = stage->model->source;
	lam_digest d = { stage->compute->exact };
	lam_str config;
	lam_err ignored; /* it has been read before */
	lam_digest_add_text(&d, lam_arithmetic);
	lam_digest_add_text(&d, stage->model->architecture->name);
	if (source->gguf)
		add_metadata(&d, source->gguf);
	else if (lam_source_companion(source, "config.json", &config, &ignored))
		lam_digest_add(&d, config.data, config.size);
	return d;
}

/* All that decides a span's results, but for its input and the bytes of its weights. */
static lam_digest describe(const lam_spans *all, const lam_span *span, lam_digest d)
{
	const lam_model *m = all->stage->model;
	/* A GGUF may scale these by a tensor that is no op's weight. */
	for (const lam_settings *s = m->settings + span->first; s < m->settings + span->end; s++)
		lam_digest_add(&d, s->rope.frequencies, sizeof s->rope.frequencies);
	for (size_t n = span->first_node; n < span->end_node; n++) {
		const lam_node *node = &m->nodes[n];
		lam_digest_add_text(&d, node->label);
		lam_digest_add(&d, &node->factor, sizeof node->factor);
		LAM_DIGEST_ADD_NUMBERS(&d, node->layer, node->width, all->kept[n],
				       all->stage->plan.places[n].stores);
		lam_weight_walk walk = lam_weights_of(m, n, n + 1);
		for (const lam_weight *w; (w = lam_next_weight(&walk));)
			LAM_DIGEST_ADD_NUMBERS(&d, w - node->weights,
					       lam_type_id_of(w->tensor->type), w->tensor->panels,
					       w->transposed);
	}
	return d;
}

typedef struct {
	const lam_file *file;
	const uint8_t *data;
	size_t size;
	lam_digest digest;
} chunk;

static void hash_chunk(void *context, size_t i, int thread)
{
	(void)thread;
	chunk *c = (chunk *)context + i;
	c->digest = lam_digest_of(c->data, c->size);
}

uint64_t lam_spans_weight_size(const lam_spans *all)
{
	uint64_t size = 0;
	lam_weight_walk walk = lam_weights_of(all->stage->model, all->items->first_node,
					      all->items[all->count - 1].end_node);
	for (const lam_weight *w; (w = lam_next_weight(&walk));)
		size += lam_tensor_size(w->tensor);
	return size;
}

static lam_digest hash_weights(lam_spans *all, const lam_span *span)
{
	const lam_model *m = all->stage->model;
	chunk *chunks = NULL;
	size_t count = 0, capacity = 0;
	lam_weight_walk walk = lam_weights_of(m, span->first_node, span->end_node);
	for (const lam_weight *w; (w = lam_next_weight(&walk));)
		for (size_t at = 0, size = lam_tensor_size(w->tensor); at < size; at += CHUNK) {
			chunks = lam_grow(chunks, &capacity, count + 1, sizeof *chunks);
			chunks[count++] = (chunk){ w->tensor->file, w->tensor->data + at,
						   LAM_MIN(size - at, CHUNK) };
		}
	lam_pool_run(all->stage->compute->pool, count, hash_chunk, chunks);
	lam_digest d = { 0 };
	for (const chunk *c = chunks; count--; c++) {
		d = lam_digest_join(d, c->digest);
		all->hashed += c->size;
		if (m->sparing) /* a bound on memory does not allow for whole tables */
			lam_file_forget(c->file, c->data, c->size);
	}
	free(chunks);
	return d;
}

static bool recall(lam_shelf *shelf, lam_digest key, lam_digest *name)
{
	lam_entry e = { key };
	bool known = lam_entry_read(shelf, &e, NULL);
	if (known)
		*name = e.marks[0];
	return known;
}

static void record(lam_shelf *shelf, lam_digest key, lam_digest name)
{
	lam_err ignored; /* the name holds all the same */
	lam_entry e = { key, 1, { name } };
	if (lam_shelf_reserve(shelf, lam_entry_footprint(&e), &ignored))
		lam_entry_write(shelf, &e, &(lam_part){ 0 }, &ignored);
}

static void name_by_content(lam_spans *all, lam_span *span, lam_shelf *shelf,
			    lam_digest description, const lam_digest *stamp)
{
	lam_digest content = lam_digest_join(description, hash_weights(all, span));
	span->name = stamp ? *stamp : content;
	if (!lam_stamp_holds(all->stage->model->source))
		return;
	if (!recall(shelf, content, &span->name))
		record(shelf, content, span->name);
	if (stamp)
		record(shelf, *stamp, span->name);
}

bool lam_spans_name(lam_spans *all, lam_shelf *shelf, bool hash)
{
	lam_digest files, model = describe_model(all->stage), weights = { 0 };
	bool stamped = lam_stamp_take(all->stage->model->source, &files);
	if (!stamped && !hash)
		return false;
	for (lam_span *span = all->items; span < all->items + all->count; span++) {
		lam_digest description = describe(all, span, model);
		lam_digest stamp = span->name = lam_digest_join(description, files);
		bool hashed = stamped && recall(shelf, stamp, &span->name);
		if (hash && !hashed)
			name_by_content(all, span, shelf, description, stamped ? &stamp : NULL);
		span->weights = weights = lam_digest_join(weights, span->name);
	}
	return true;
}
