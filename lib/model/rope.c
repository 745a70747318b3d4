/* rope.c: the frequencies of rotary position embedding.
 *
 * They are rounded to binary32 at the steps where transformers rounds them: an angle is a frequency
 * times a position, so a last bit here is a visible error late in a long text. */
#include "kernels/math.h"
#include "model/config.h"

#define STILL 1e30f /* the divisor by which a GGUF says that a pair does not turn */

static double original_context(lam_config *c, const lam_settings *s)
{
	return (double)lam_config_size(c, "rope.scaling.original_context_length",
				       "original_max_position_embeddings", (double)s->context,
				       LAM_MAX_CONTEXT);
}

/* Slows a pair down by the factor, apart from the share `kept` of its frequency. */
static void slow_down(lam_rope_settings *rope, size_t pair, double kept)
{
	float plain = rope->frequencies[pair], share = (float)fmin(fmax(kept, 0), 1);
	rope->frequencies[pair] = plain / (float)rope->factor * (1 - share) + plain * share;
}

static void scale_linear(lam_config *c, lam_settings *s)
{
	(void)c;
	for (size_t i = 0; i < s->head_size / 2; i++)
		slow_down(&s->rope, i, 0);
}

static double turned_share(lam_config *c)
{
	return lam_config_number(c, NULL, "partial_rotary_factor", 1);
}

/* Only the fastest pairs turn at all. */
static void scale_proportional(lam_config *c, lam_settings *s)
{
	double turned = floor(turned_share(c) * (double)s->head_size / 2);
	scale_linear(c, s);
	for (size_t i = 0; i < s->head_size / 2; i++)
		if ((double)i >= turned)
			s->rope.frequencies[i] = 0;
}

/* A pair that turned often within the original context keeps its frequency. */
static void scale_llama3(lam_config *c, lam_settings *s)
{
	double few = lam_config_positive(c, NULL, "low_freq_factor", LAM_REQUIRED);
	double many = lam_config_positive(c, NULL, "high_freq_factor", LAM_REQUIRED);
	double original = original_context(c, s);
	for (size_t i = 0; i < s->head_size / 2; i++)
		slow_down(&s->rope, i,
			  (original * s->rope.frequencies[i] / (2 * M_PI) - few) / (many - few));
}

static double yarn_gain(double factor, double weight)
{
	return factor > 1 ? 1 + 0.1 * weight * lam_log(factor) : 1;
}

/* The same idea, with a ramp that is straight in the pairs' numbers. */
static void scale_yarn(lam_config *c, lam_settings *s)
{
	lam_rope_settings *rope = &s->rope;
	double size = (double)s->head_size, original = original_context(c, s);
	double many = lam_config_positive(c, "rope.scaling.yarn_beta_fast", "beta_fast", 32);
	double few = lam_config_positive(c, "rope.scaling.yarn_beta_slow", "beta_slow", 1);
	double fast = size * lam_log(original / (2 * M_PI * many)) / (2 * lam_log(rope->base));
	double slow = size * lam_log(original / (2 * M_PI * few)) / (2 * lam_log(rope->base));
	if (lam_config_flag(c, "rope.scaling.yarn_truncate", "truncate", true))
		fast = floor(fast), slow = ceil(slow);
	fast = fmax(fast, 0), slow = fmin(slow, size - 1);
	for (size_t i = 0; i < s->head_size / 2; i++)
		slow_down(rope, i, 1 - ((double)i - fast) / (slow == fast ? 0.001 : slow - fast));

	double over = lam_config_number(c, NULL, "mscale", 0);
	double under = lam_config_number(c, NULL, "mscale_all_dim", 0);
	double gain = over != 0 && under != 0
			      ? yarn_gain(rope->factor, over) / yarn_gain(rope->factor, under)
			      : yarn_gain(rope->factor, 1);
	rope->gain =
		lam_config_positive(c, "rope.scaling.yarn_attn_factor", "attention_factor", gain);
}

static void scale(lam_config *c, lam_settings *s)
{
	static const struct {
		const char *name;
		void (*apply)(lam_config *c, lam_settings *s);
		double default_factor;
	} kinds[] = { { "linear", scale_linear, LAM_REQUIRED },
		      { "llama3", scale_llama3, LAM_REQUIRED },
		      { "yarn", scale_yarn, LAM_REQUIRED },
		      { "proportional", scale_proportional, 1 } };

	lam_str kind = lam_config_text(c, "rope.scaling.type", "rope_type|type",
				       c->root ? "default" : "linear");
	double factor = lam_config_number(c, "rope.scaling.factor|rope.scale_linear", "factor", 0);
	if (lam_str_is(kind, "default") || lam_str_is(kind, "none") ||
	    (!c->root && factor == 0 && lam_str_is(kind, "linear")))
		return;
	for (size_t i = 0; i < LAM_COUNT(kinds); i++)
		if (lam_str_is(kind, kinds[i].name)) {
			s->rope.scaling = kinds[i].name;
			s->rope.factor =
				lam_config_positive(c, "rope.scaling.factor|rope.scale_linear",
						    "factor", kinds[i].default_factor);
			kinds[i].apply(c, s);
			return;
		}
	lam_config_fail(c, "the RoPE scaling %.*s is not implemented", (int)kind.size, kind.data);
}

/* As transformers does, this prefers the older key; either may hold an object for each type of
 * layer. */
static json_t *find_parameters(const lam_config *c)
{
	json_t *all = json_object_get(c->json, "rope_scaling");
	if (!json_object_size(all))
		all = json_object_get(c->json, "rope_parameters");
	const char *type = json_string_value(
		json_array_get(json_object_get(c->json, "layer_types"), c->layer));
	json_t *own = type ? json_object_get(all, type) : NULL;
	return own ? own : all;
}

void lam_plain_rope(lam_config *c, lam_settings *s, double base, const char *extent)
{
	s->rope = (lam_rope_settings){ "default", base, .factor = 1, .gain = 1 };
	double size = (double)s->head_size;
	if (lam_config_number(c, extent, NULL, size) != size)
		lam_config_fail(c, "RoPE on part of a head (%s) is not implemented", extent);
	if (s->head_size % 2)
		lam_config_fail(c, "RoPE needs an even head size, not %zu", s->head_size);
	for (size_t i = 0; !c->failed && i < s->head_size / 2; i++)
		s->rope.frequencies[i] = 1 / (float)lam_pow(base, (float)(2 * i) / (float)size);
}

void lam_read_rope_in(lam_config *c, lam_settings *s, json_t *parameters, double default_base)
{
	c->scope = parameters;
	lam_plain_rope(c, s, lam_config_positive(c, "rope.freq_base", "rope_theta", default_base),
		       "rope.dimension_count");
	if (!c->failed)
		scale(c, s);
	if (strcmp(s->rope.scaling, "proportional") != 0 && turned_share(c) != 1)
		lam_config_fail(
			c, "RoPE on part of a head (partial_rotary_factor) is not implemented");
	s->rope.gain *= lam_config_positive(c, "rope.scaling.attn_factor", NULL, 1);
	c->scope = NULL;
}

void lam_read_rope(lam_config *c, lam_settings *s, double default_base)
{
	lam_read_rope_in(c, s, find_parameters(c), default_base);
}

void lam_read_rope_divisors(lam_config *c, lam_settings *s)
{
	const lam_tensor *tensor = lam_source_find(c->source, "rope_freqs.weight");
	size_t pairs = s->head_size / 2;
	float divisors[LAM_MAX_HEAD / 2] = { 0 };
	if (!tensor || c->failed)
		return;
	if (tensor->count != pairs)
		lam_config_fail(c, "%s has %zu values, where a head has %zu pairs", tensor->name,
				tensor->count, pairs);
	else
		c->failed = !lam_tensor_read_f32(tensor, 0, pairs, divisors, c->err);
	for (size_t i = 0; !c->failed && i < pairs; i++)
		s->rope.frequencies[i] =
			divisors[i] >= STILL ? 0 : s->rope.frequencies[i] / divisors[i];
	s->rope.divisors = tensor;
}
