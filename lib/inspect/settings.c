/* settings.c: two models' settings and tokenizers side by side. What is compared is what each model
 * would run with, so it does not matter how its container spells a setting, or leaves it out. */
#include <math.h>

#include "inspect/inspect.h"
#include "model/architecture.h"
#include "text/vocab.h"

enum { MAX_SETTINGS = 32 };

typedef struct {
	const char *name; /* with the key that a GGUF has it under */
	double value;
} setting;

typedef struct {
	setting items[MAX_SETTINGS]; /* up to one without a name */
} setting_list;

static setting_list list_of(const lam_settings *s)
{
	return (setting_list){ {
		{ "the number of layers (block_count)", (double)s->layers },
		{ "the context (context_length)", (double)s->context },
		{ "the width (embedding_length)", (double)s->width },
		{ "the inner width (feed_forward_length)",
		  s->has_experts ? 0 : (double)s->ffn_width },
		{ "the number of heads (attention.head_count)", (double)s->heads },
		{ "the number of key heads (attention.head_count_kv)", (double)s->kv_heads },
		{ "the head size (attention.key_length)", (double)s->head_size },
		{ "the window (attention.sliding_window)",
		  s->window < s->context ? (double)s->window : 0 },
		{ "the norms' epsilon (attention.layer_norm_rms_epsilon)", s->epsilon },
		{ "the attention scale (attention.scale)", s->attention_scale },
		{ "the embedding scale (embedding_scale)", s->embedding_scale },
		{ "the residual scale (residual_scale)", s->residual_scale },
		{ "the logits' factor (1 / logit_scale)", s->logit_scale },
		{ "the softcap (final_logit_softcapping)", s->softcap },
		{ "the distance to shared keys (attention.shared_kv_layers)",
		  (double)s->key_distance },
		{ "the per-layer width (embedding_length_per_layer_input)", (double)s->ple_width },
		{ "the activation (0 is SiLU, 1 GELU)", s->activation },
		{ "the RoPE base (rope.freq_base)", s->rope.base },
		{ "the RoPE gain (rope.scaling.attn_factor)", s->rope.gain },
		{ "the number of experts (expert_count)", (double)s->experts },
		{ "the experts in use (expert_used_count)", (double)s->experts_used },
		{ "the experts' width (expert_feed_forward_length)", (double)s->expert_width },
		{ "the renormalizing of experts' weights (0 is off)", s->renormalizes },
	} };
}

/* A GGUF has most settings in binary32. */
static bool agree(double a, double b)
{
	return fabs(a - b) <= (a == floor(a) && b == floor(b) ? 0x1p-24 : 1e-5) * fabs(b);
}

static void differs(json_t *verdict, const char *name, int layer, double got, double want)
{
	char where[32] = "";
	if (layer)
		snprintf(where, sizeof where, " in layer %d", layer);
	lam_verdict_add(verdict, "setting", NULL, "%s is %.7g%s, where the reference has %.7g",
			name, got, where, want);
}

/* A GGUF keeps llama3's scaling in a tensor, so only its effect can be compared. */
static bool compare_frequencies(const lam_settings *a, const lam_settings *b, int layer,
				json_t *verdict)
{
	bool explained = !agree(a->rope.base, b->rope.base) || a->head_size != b->head_size;
	for (size_t i = 0; !explained && i < a->head_size / 2; i++)
		if (!agree(a->rope.frequencies[i], b->rope.frequencies[i])) {
			char name[96];
			snprintf(name, sizeof name,
				 "RoPE scaling (rope.scaling, rope_freqs): the frequency of pair "
				 "%zu",
				 i);
			differs(verdict, name, layer, a->rope.frequencies[i],
				b->rope.frequencies[i]);
			return false;
		}
	return true;
}

/* Each setting is reported for the first layer in which it differs. */
static void compare_models(const lam_model *a, const lam_model *b, json_t *verdict)
{
	if (a->architecture != b->architecture)
		lam_verdict_add(verdict, "setting", NULL,
				"the architecture is %s, where the reference has %s",
				a->architecture->name, b->architecture->name);
	bool reported[MAX_SETTINGS] = { 0 }, same_frequencies = true;
	for (int layer = 0; layer < LAM_MIN(a->layers, b->layers); layer++) {
		const lam_settings *own = &a->settings[layer], *other = &b->settings[layer];
		setting_list got = list_of(own), want = list_of(other);
		for (size_t i = 0; got.items[i].name; i++)
			if (!reported[i] && !agree(got.items[i].value, want.items[i].value)) {
				differs(verdict, got.items[i].name, layer, got.items[i].value,
					want.items[i].value);
				reported[i] = true;
			}
		same_frequencies =
			same_frequencies && compare_frequencies(own, other, layer, verdict);
	}
}

/* Numbers may have different types. */
static bool same_items(const lam_gguf_value *a, const lam_gguf_value *b)
{
	size_t i = 0;
	while (i < a->count && agree(lam_gguf_number(a, i), lam_gguf_number(b, i)))
		i++;
	return i == a->count ? a->count == b->count : lam_str_equal(a->record, b->record);
}

/* Without a model, the keys that start with the architecture's name are its settings. */
static void compare_keys(const lam_source *a, const lam_source *b, bool reversed, json_t *verdict)
{
	lam_str own = lam_gguf_string(a->gguf, "general.architecture");
	for (size_t i = 0; own.size && i < a->gguf->count; i++) {
		const lam_gguf_value *v = &a->gguf->values[i];
		if (v->key.size <= own.size || memcmp(v->key.data, own.data, own.size) != 0)
			continue;
		char *key = lam_str_escape(v->key);
		const lam_gguf_value *other = lam_gguf_find(b->gguf, key);
		double got = lam_gguf_number(v, 0), want = lam_gguf_number(other, 0);
		if (!other)
			lam_verdict_add(verdict, "setting", NULL, "%s is %s", key,
					reversed ? "missing" : "not in the reference");
		else if (!reversed && !isnan(got + want) && !agree(got, want))
			differs(verdict, key, 0, got, want);
		else if (!reversed && !same_items(v, other))
			lam_verdict_add(verdict, "setting", NULL, "%s differs from the reference's",
					key);
		free(key);
	}
}

/* Converters pad a vocabulary to the embedding's rows, so only the ids that both have count. */
static void compare_tokens(const lam_vocab *a, const lam_vocab *b, json_t *verdict)
{
	size_t count = LAM_MIN(lam_vocab_size(a), lam_vocab_size(b)), differing = 0;
	int32_t first = 0;
	for (int32_t id = 0; (size_t)id < count; id++) {
		lam_str got = lam_vocab_spelling(a, id), want = lam_vocab_spelling(b, id);
		if (got.size && want.size && !lam_str_equal(got, want) && !differing++)
			first = id;
	}
	if (differing)
		lam_verdict_add(verdict, "tokenizer", NULL,
				"token %d is not spelled as in the reference (%zu in all)", first,
				differing);
	if (lam_vocab_bos(a) != lam_vocab_bos(b))
		lam_verdict_note(
			verdict,
			"a text begins with token %d, and in the reference with %d (%d is none)",
			lam_vocab_bos(a), lam_vocab_bos(b), LAM_NO_TOKEN);
}

/* They also pad or trim those rows, which is harmless while no text has a token among them. */
static void compare_rows(const lam_model *a, const lam_model *b, const lam_vocab *reference,
			 json_t *verdict)
{
	size_t got = a->settings->vocabulary, want = b->settings->vocabulary;
	bool matters = !reference && got != want;
	for (size_t id = got; reference && id < want; id++)
		matters |= lam_vocab_text(reference, (int32_t)id).size > 0;
	if (matters)
		differs(verdict, "the vocabulary's size", 0, (double)got, (double)want);
}

void lam_inspect_settings(const lam_subject *subject, const lam_subject *reference, json_t *verdict)
{
	if (subject->model && reference->model) {
		compare_models(subject->model, reference->model, verdict);
	} else if (subject->source->gguf && reference->source->gguf) {
		compare_keys(subject->source, reference->source, false, verdict);
		compare_keys(reference->source, subject->source, true, verdict);
	} else {
		lam_verdict_note(verdict, "settings are not compared: %s",
				 (subject->model ? reference : subject)->undescribed.text);
	}
	lam_err err;
	lam_vocab *got = lam_vocab_open(subject->source, &err);
	lam_vocab *want = got ? lam_vocab_open(reference->source, &err) : NULL;
	if (want)
		compare_tokens(got, want, verdict);
	else
		lam_verdict_note(verdict, "tokenizers are not compared: %s", err.text);
	if (subject->model && reference->model)
		compare_rows(subject->model, reference->model, want, verdict);
	lam_vocab_close(got);
	lam_vocab_close(want);
}
