/* check.c: what can be wrong with one model file. */
#include <math.h>

#include "base/blocks.h"
#include "base/progress.h"
#include "inspect/inspect.h"

enum { SLAB = 1 << 15 }; /* values */

/* A float is a NaN or an infinity when its exponent is all ones. So is a block when one of its
 * scales is, and then only, so nothing need be decoded. */
typedef struct {
	uint16_t ones;	  /* the exponent, within 16 bits; 0 where we know of none */
	uint8_t at, also; /* where in a block such bits lie */
} exponents;

#define SCALES(block, first, second)                                                               \
	{                                                                                          \
		0x7c00, offsetof(block, first), offsetof(block, second)                            \
	}

static exponents exponents_of(const lam_type *type)
{
	static const exponents known[LAM_TYPES] = {
		[LAM_F64] = { 0x7ff0, 6, 6 },
		[LAM_F32] = { 0x7f80, 2, 2 },
		[LAM_BF16] = { 0x7f80 },
		[LAM_F16] = { 0x7c00 },
		[LAM_F8_E4M3] = { 0x007f },
		[LAM_Q4_1] = SCALES(lam_q4_1, d, m),
		[LAM_Q5_1] = SCALES(lam_q5_1, d, m),
		[LAM_Q2_K] = SCALES(lam_q2_k, d, dmin),
		[LAM_Q3_K] = SCALES(lam_q3_k, d, d),
		[LAM_Q4_K] = SCALES(lam_q4_k, d, dmin),
		[LAM_Q5_K] = SCALES(lam_q5_k, d, dmin),
		[LAM_Q6_K] = SCALES(lam_q6_k, d, d),
		[LAM_Q8_K] = { 0x7f80, 2, 2 },
		[LAM_TQ1_0] = { 0x7c00, 52, 52 },
		[LAM_TQ2_0] = { 0x7c00, 64, 64 },
		[LAM_MXFP4] = { 0x00ff },
	};
	lam_type_id id = lam_type_id_of(type);
	bool opens_with_scale = type->kind == LAM_BLOCKS && id != LAM_IQ1_M && id != LAM_NVFP4;
	return !known[id].ones && opens_with_scale ? (exponents){ 0x7c00 } : known[id];
}

static inline bool is_finite(const uint8_t *block, exponents e)
{
	uint16_t a, b;
	memcpy(&a, block + e.at, sizeof a);
	memcpy(&b, block + e.also, sizeof b);
	return (a & e.ones) != e.ones && (b & e.ones) != e.ones;
}

typedef struct {
	size_t unfit, first_unfit; /* in blocks */
	bool any_nonzero;
} scan;

static bool any_nonzero(const lam_type *type, const uint8_t *bytes, size_t count)
{
	if (!type->decode)
		return *bytes || memcmp(bytes, bytes + 1, lam_type_size(type, count) - 1) != 0;
	for (size_t at = 0; at < count; at += type->block, bytes += type->bytes) {
		float values[256];
		type->decode(bytes, 1, values);
		for (size_t i = 0; i < type->block; i++)
			if (values[i] != 0)
				return true;
	}
	return false;
}

static bool scan_tensor(const lam_tensor *t, uint8_t *slab, scan *s, lam_progress *progress,
			lam_err *err)
{
	const exponents e = exponents_of(t->type);
	const size_t block = t->type->block, bytes = t->type->bytes;
	if (!lam_tensor_may_read(t, t->count, err))
		return false;
	for (size_t first = 0; first < t->count; first += SLAB) {
		size_t count = LAM_MIN(t->count - first, (size_t)SLAB), blocks = count / block;
		if (!lam_tensor_read(t, first, count, slab, err))
			return false;
		for (size_t i = 0; e.ones && i < blocks; i++)
			if (!is_finite(slab + i * bytes, e) && !s->unfit++)
				s->first_unfit = first / block + i;
		s->any_nonzero = s->any_nonzero || any_nonzero(t->type, slab, count);
		lam_progress_add(progress, count);
	}
	return true;
}

static void report_scan(const lam_tensor *t, scan s, json_t *verdict)
{
	bool blocks = t->type->block > 1;
	if (s.unfit) {
		size_t per_row = t->rank ? t->shape[t->rank - 1] / t->type->block : 1;
		size_t row = s.first_unfit / per_row, place = s.first_unfit % per_row;
		const char *unit = blocks ? "block" : "column";
		json_t *finding = lam_verdict_add(
			verdict, "not-finite", t->name,
			"tensor %s, row %zu, %s %zu: a NaN or Inf %s (%zu in all)", t->name, row,
			unit, place, blocks ? "scale" : "value", s.unfit);
		json_object_update_new(finding,
				       json_pack("{sIsIsI}", "row", (json_int_t)row, unit,
						 (json_int_t)place, "count", (json_int_t)s.unfit));
	} else if (t->count && !s.any_nonzero) {
		/* Converters write a bias of zeros where there was none. */
		if (lam_ends_with(t->name, "bias"))
			lam_verdict_note(verdict, "tensor %s is all zeros, as a bias may be",
					 t->name);
		else
			lam_verdict_add(verdict, "zero", t->name, "tensor %s is all zeros",
					t->name);
	}
	if (blocks && !exponents_of(t->type).ones)
		lam_verdict_note(verdict, "tensor %s: the scales of %s are not checked", t->name,
				 t->type->name);
}

static bool check_values(const lam_source *source, json_t *verdict, lam_err *err)
{
	uint64_t total = 0;
	for (size_t i = 0; i < source->count; i++)
		total += source->tensors[i].count;
	lam_progress progress = lam_progress_start(source->path, total);
	uint8_t *slab = lam_alloc(SLAB, sizeof(double));
	bool ok = true;
	for (size_t i = 0; ok && i < source->count; i++) {
		const lam_tensor *t = &source->tensors[i];
		scan s = { 0 };
		bool cut_short = !t->data && !source->format->read;
		if (!cut_short && (ok = scan_tensor(t, slab, &s, &progress, err)))
			report_scan(t, s, verdict);
	}
	lam_progress_end(&progress);
	free(slab);
	return ok;
}

static void check_ids(const lam_gguf_value *v, size_t tokens, json_t *verdict)
{
	for (size_t i = 0; i < v->count; i++) {
		double id = lam_gguf_number(v, i);
		bool is_none = id == -1 || id == UINT32_MAX;
		if (!is_none && !(id >= 0 && id < (double)tokens && id == floor(id))) {
			lam_verdict_add(verdict, "token-id", NULL,
					"%.*s is %.10g, out of range for %zu tokens",
					(int)v->key.size, v->key.data, id, tokens);
			return;
		}
	}
}

static void check_tokens(const lam_source *source, json_t *verdict)
{
	const lam_gguf *gguf = source->gguf;
	const lam_gguf_value *tokens = lam_gguf_find(gguf, "tokenizer.ggml.tokens");
	const lam_tensor *table = lam_source_find(source, "token_embd.weight");
	size_t rows = table && table->rank == 2 ? table->shape[0] : 0;
	size_t count = tokens ? tokens->count : rows;
	if (rows && count > rows)
		lam_verdict_add(verdict, "token-id", table->name,
				"the tokenizer has %zu tokens, but tensor %s only %zu rows", count,
				table->name, rows);
	for (size_t i = 0; count && i < gguf->count; i++) {
		const lam_gguf_value *v = &gguf->values[i];
		char key[80];
		snprintf(key, sizeof key, "%.*s", (int)v->key.size, v->key.data);
		if (lam_starts_with(key, "tokenizer.") &&
		    (lam_ends_with(key, "_token_id") || lam_ends_with(key, "_token_ids")))
			check_ids(v, count, verdict);
		else if (tokens && v->count != count &&
			 (lam_str_is(v->key, "tokenizer.ggml.scores") ||
			  lam_str_is(v->key, "tokenizer.ggml.token_type")))
			lam_verdict_add(verdict, "token-id", NULL,
					"%s has %zu items for %zu tokens", key, v->count, count);
	}
}

void lam_inspect_structure(const lam_subject *subject, json_t *verdict)
{
	lam_err err;
	for (size_t i = 0; i < subject->damage.count; i++) {
		lam_err_set(&err, "%s", subject->damage.items[i]);
		lam_verdict_add(verdict, "damaged", NULL, "%s", lam_subject_cause(subject, &err));
	}
	const lam_model *model = subject->model;
	for (size_t n = 0; model && subject->source->count && n < model->count; n++)
		for (size_t i = 0; i < model->nodes[n].weight_count; i++) {
			const lam_weight *w = &model->nodes[n].weights[i];
			if (!w->borrowed && !lam_weight_fits(w, &err))
				lam_verdict_add(verdict, w->tensor ? "shape" : "missing", w->name,
						"%s", err.text);
		}
}

bool lam_inspect_check(const lam_subject *subject, json_t *verdict, lam_err *err)
{
	lam_err why;
	if (!subject->source->count)
		lam_verdict_note(verdict, "it holds no tensors, as a vocabulary alone does");
	else if (!subject->model)
		lam_verdict_note(verdict, "the tensors' names and shapes are not checked: %s",
				 lam_subject_cause(subject, &subject->undescribed));
	else if (lam_verdict_ok(verdict) && !lam_model_runs(subject->model, &why))
		lam_verdict_note(verdict, "Lamina does not run it: %s",
				 lam_subject_cause(subject, &why));
	if (subject->source->gguf)
		check_tokens(subject->source, verdict);
	return check_values(subject->source, verdict, err);
}
