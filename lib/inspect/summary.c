/* summary.c: the facts about a model that fit on one screen. */
#include "inspect/inspect.h"
#include "model/config.h"
#include "text/encoder.h"

static json_t *text_or_null(lam_str text)
{
	return text.data ? lam_json_string(text) : json_null();
}

static json_t *gguf_text(const lam_source *source, const char *key)
{
	return source->gguf ? text_or_null(lam_gguf_string(source->gguf, key)) : json_null();
}

static json_t *size_or_null(size_t size)
{
	return size ? json_integer((json_int_t)size) : json_null();
}

typedef struct {
	double tensors, values, bytes; /* as reals, no header can make them wrap */
} tally;

static json_t *whole(double x)
{
	return x < 0x1p62 ? json_integer((json_int_t)x) : json_real(x);
}

static json_t *report_of(tally t)
{
	return json_pack("{sosososo}", "tensor_count", whole(t.tensors), "parameters",
			 whole(t.values), "bytes", whole(t.bytes), "bits_per_weight",
			 lam_json_real(8 * t.bytes / t.values));
}

static void count_in(tally *sum, const lam_tensor *t)
{
	sum->tensors++;
	sum->values += (double)t->count;
	sum->bytes += (double)lam_type_size(t->type, t->count);
}

static void add_types(json_t *summary, const lam_source *source)
{
	tally of[LAM_TYPES + 1] = { 0 }, *all = &of[LAM_TYPES];
	for (size_t i = 0; i < source->count; i++) {
		count_in(&of[lam_type_id_of(source->tensors[i].type)], &source->tensors[i]);
		count_in(all, &source->tensors[i]);
	}
	json_object_update_new(summary, report_of(*all));

	json_t *types = json_object();
	json_object_set_new(summary, "types", types);
	for (;;) { /* the largest share first */
		tally *most = NULL;
		for (tally *t = of; t < all; t++)
			if (t->tensors > 0 && (!most || t->values > most->values))
				most = t;
		if (!most)
			break;
		json_object_set_new(types, lam_types[most - of].name, report_of(*most));
		most->tensors = 0;
	}
}

/* Of an architecture that we lack, the settings that all decoders have can still be told. */
static lam_settings settings_of(const lam_subject *subject, json_t *summary)
{
	lam_err ignored;
	lam_config c;
	lam_settings s = { 0 };
	if (lam_config_open(&c, subject->source, &subject->source->arena, &ignored)) {
		size_t context = lam_config_size(&c, "context_length", "max_position_embeddings", 0,
						 LAM_MAX_CONTEXT);
		s.context = context = c.failed ? 0 : context;
		lam_read_decoder(&c, &s);
		if (c.failed)
			s = (lam_settings){ .context = context };
	}
	json_object_set_new(summary, "architecture",
			    c.architecture ? lam_json_string(lam_str_of(c.architecture))
					   : json_null());
	lam_config_close(&c);
	return subject->model ? subject->model->settings[0] : s;
}

static void add_settings(json_t *summary, const lam_subject *subject)
{
	lam_settings s = settings_of(subject, summary);
	size_t per_token = 0;
	for (size_t layer = 0; layer < s.layers; layer++) {
		const lam_settings *own = subject->model ? &subject->model->settings[layer] : &s;
		per_token += 2 * own->kv_heads * own->head_size * sizeof(uint16_t);
	}
	const struct {
		const char *key;
		size_t value;
	} sizes[] = {
		{ "layers", s.layers },
		{ "width", s.width },
		{ "heads", s.heads },
		{ "kv_heads", s.kv_heads },
		{ "head_size", s.head_size },
		{ "context", s.context },
		{ "bytes_per_token", per_token },
	};
	for (size_t i = 0; i < LAM_COUNT(sizes); i++)
		json_object_set_new(summary, sizes[i].key, size_or_null(sizes[i].value));
	double weights = json_number_value(json_object_get(summary, "bytes"));
	json_object_set_new(summary, "bytes_at_full_context",
			    per_token && s.context
				    ? whole(weights + (double)per_token * (double)s.context)
				    : json_null());
}

/* Returns whether text can be turned into this model's tokens. */
static bool add_tokenizer(json_t *summary, lam_source *source, lam_err *err)
{
	lam_vocab *vocab = lam_vocab_open(source, err);
	lam_encoder *encoder = vocab ? lam_encoder_open(vocab, "", err) : NULL;
	const lam_gguf_value *tokens =
		source->gguf ? lam_gguf_find(source->gguf, "tokenizer.ggml.tokens") : NULL;
	size_t count = vocab ? lam_vocab_size(vocab) : tokens ? tokens->count : 0;
	json_object_set_new(summary, "tokenizer",
			    json_pack("{sososo}", "tokens", size_or_null(count), "model",
				      gguf_text(source, "tokenizer.ggml.model"), "pre",
				      gguf_text(source, "tokenizer.ggml.pre")));
	bool ok = encoder != NULL;
	lam_encoder_close(encoder);
	lam_vocab_close(vocab);
	return ok;
}

static void add_support(json_t *summary, const lam_subject *subject)
{
	lam_err err = subject->undescribed, text_err;
	bool runs = lam_subject_intact(subject, &err) && subject->model &&
		    lam_source_need_tensors(subject->source, &err) &&
		    lam_model_runs(subject->model, &err);
	bool reads_text = add_tokenizer(summary, subject->source, &text_err);
	const char *reason = lam_subject_cause(subject, runs ? &text_err : &err);
	json_object_set_new(summary, "runs", json_boolean(runs));
	json_object_set_new(summary, "reads_text", json_boolean(reads_text));
	json_object_set_new(summary, "reason",
			    runs && reads_text ? json_null() : lam_json_string(lam_str_of(reason)));
}

json_t *lam_inspect_summary(const lam_subject *subject)
{
	const lam_source *source = subject->source;
	bool is_gguf = source->format == &lam_gguf_format;
	json_t *summary = json_pack("{sosssoso}", "path", lam_json_string(lam_str_of(source->path)),
				    "format", source->format->name, "version",
				    size_or_null(is_gguf ? source->gguf->version : 0), "name",
				    gguf_text(source, "general.name"));
	add_types(summary, source);
	add_settings(summary, subject);
	add_support(summary, subject);
	return summary;
}
