/* pack.c: what goes into a packed model. */
#include "pack/pack.h"

#include <xxhash.h>

#include "base/panels.h"
#include "formats/gguf.h"
#include "pack/encode.h"
#include "text/vocab.h"

/* The vocabulary's image stands in for the first file and for these keys, which are large. */
static const char *const files[] = {
	"tokenizer.json",	   "config.json",	  "generation_config.json",
	"special_tokens_map.json", "chat_template.jinja", "tokenizer_config.json",
};
static const char *const vocabulary_keys[] = { "tokenizer.ggml.tokens", "tokenizer.ggml.merges",
					       "tokenizer.ggml.scores",
					       "tokenizer.ggml.token_type" };

typedef struct {
	const lam_model *model;
	lam_source *source;
	int quant;
	lam_arena arena;
	lam_vocab *vocab;
	lam_pack_step *steps;
	size_t count;
	lam_companion companions[LAM_COUNT(files) + 2];
	size_t companion_count;
} packing;

static bool plan_weight(packing *p, const lam_node *node, const lam_weight *w, lam_err *err)
{
	const lam_tensor *t = w->tensor;
	bool halves_share_panel = w->halved && w->shape[1] / 2 % LAM_PANEL_ROWS;
	bool panels = w->rank > 1 && !halves_share_panel;
	const lam_type *type = panels ? lam_pack_type(p->quant, p->model, node, w) : t->type;
	p->steps[t - p->source->tensors] = (lam_pack_step){ t, type, panels, w->transposed };
	return type == t->type || t->type->kind == LAM_FLOAT ||
	       lam_fail(err,
			"%s: tensor %s is already quantized, to %s; start from the float "
			"weights, or pack without --quant",
			p->source->path, t->name, t->type->name);
}

/* A folder may hold tensors that the model has no use for, such as masks or a vision tower. They
 * are kept, unless the point is to make it smaller. */
static bool plan(packing *p, lam_err *err)
{
	const lam_source *source = p->source;
	p->steps = lam_arena_alloc(&p->arena, source->count, sizeof *p->steps);
	for (const lam_node *node = p->model->nodes; node < p->model->nodes + p->model->count;
	     node++)
		for (size_t i = 0; i < node->weight_count; i++) {
			const lam_weight *w = &node->weights[i];
			if (w->tensor && !w->borrowed && !plan_weight(p, node, w, err))
				return false;
		}
	for (size_t i = 0; i < source->count; i++) {
		const lam_tensor *t = &source->tensors[i];
		if (p->steps[i].from)
			p->steps[p->count++] = p->steps[i];
		else if (t->count && (p->quant < 0 || source->gguf))
			p->steps[p->count++] = (lam_pack_step){ t, t->type };
	}
	return true;
}

static void add_companion(packing *p, const char *name, lam_str bytes)
{
	if (bytes.size)
		p->companions[p->companion_count++] = (lam_companion){ name, bytes };
}

static void add_metadata(packing *p, bool has_image)
{
	const char *left_out[LAM_COUNT(vocabulary_keys) + 5] = { "split.no", "split.count",
								 "split.tensors.count" };
	const char **next = left_out + 3;
	if (p->quant >= 0)
		*next++ = "general.file_type";
	if (has_image)
		memcpy(next, vocabulary_keys, sizeof vocabulary_keys);
	add_companion(p, LAM_PACKED_METADATA,
		      lam_gguf_extract(p->source->gguf, left_out, &p->arena));
}

/* layer-run needs no tokenizer. One that we cannot read is carried along as it is, and the token
 * tools will say of the packed model what they say of its origin. */
static bool add_companions(packing *p, lam_err *err)
{
	lam_err unread;
	lam_str bytes;
	p->vocab = lam_vocab_open(p->source, &unread);
	bool has_image = p->vocab && lam_vocab_image(p->vocab, &bytes, &unread);
	if (has_image)
		add_companion(p, LAM_VOCAB_COMPANION, bytes);
	if (p->source->gguf)
		add_metadata(p, has_image);
	for (size_t i = has_image; i < LAM_COUNT(files); i++) {
		if (!lam_source_companion(p->source, files[i], &bytes, err))
			return false;
		add_companion(p, files[i], bytes);
	}
	return true;
}

static bool write_model(packing *p, const char *path, int threads, lam_err *err)
{
	lam_tensor *tensors = lam_arena_alloc(&p->arena, p->count, sizeof *tensors);
	lam_packed_model model = { lam_source_id(p->source), tensors, p->count, p->companions,
				   p->companion_count };
	for (size_t i = 0; i < p->count; i++) {
		tensors[i] = lam_pack_result(&p->steps[i]);
		const char *type = tensors[i].type->name;
		if (tensors[i].type != p->steps[i].from->type) /* then it is another model */
			model.id = XXH3_64bits_withSeed(type, strlen(type), model.id);
	}
	lam_packed_writer *writer = lam_packed_writer_open(path, &model, err);
	bool ok = writer && lam_pack_encode(p->steps, p->count, writer, path, threads, err) &&
		  lam_packed_commit(writer, err);
	lam_packed_writer_close(writer);
	return ok;
}

bool lam_pack_model(const lam_model *model, const char *path, int quant, int threads, lam_err *err)
{
	packing p = { model, model->source, quant };
	bool ok = lam_model_runs(model, err) && plan(&p, err) && add_companions(&p, err) &&
		  write_model(&p, path, threads, err);
	lam_vocab_close(p.vocab);
	lam_arena_free(&p.arena);
	return ok;
}
