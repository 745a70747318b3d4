/* labels.c: our labels and candle's in execution order. */
#include "compare/labels.h"

#include <ctype.h>

typedef struct {
	int stage;
	const char *ours, *candle;
	lam_axes axes; /* of candle's */
} row;

/* candle normalizes its queries before it projects its keys, so q_norm has two places. */
static const row table[] = {
	{ 0, "tokens" },
	{ 1, "input", "00_input" },
	{ 2, "ple_input" },
	{ 2, "attn_norm", "01_input_layernorm" },
	{ 3, "q", "A01_q_proj" },
	{ 4, "q_norm", "A02_q_norm", LAM_AXES_HEADS },
	{ 3, "k", "A03_k_proj" },
	{ 3, "v", "A04_v_proj" },
	{ 4, "q_norm" },
	{ 4, "k_norm", "A05_k_norm", LAM_AXES_HEADS },
	{ 4, "v_norm", "A06_v_norm", LAM_AXES_HEADS },
	{ 5, "q_rope", "A07_q_rope", LAM_AXES_HEADS },
	{ 5, "k_rope", "A08_k_rope", LAM_AXES_HEADS },
	{ 6, "k_cache", "A09_k_cache", LAM_AXES_CACHE },
	{ 6, "v_cache", "A10_v_cache", LAM_AXES_CACHE },
	{ 7, "k_after_repeat", "A11_k_after_repeat", LAM_AXES_CACHE },
	{ 7, "v_after_repeat", "A12_v_after_repeat", LAM_AXES_CACHE },
	{ 8, "qk_scores", "A13_qk_scores", LAM_AXES_SCORES },
	{ 9, "qk_masked", "A14_qk_masked", LAM_AXES_SCORES },
	{ 10, "softmax", "A15_softmax", LAM_AXES_SCORES },
	{ 11, "attn_mix", "A16_attn_v", LAM_AXES_HEADS },
	{ 12, "o_proj", "A17_o_proj" },
	{ 13, "attn_out", "02_self_attn" },
	{ 14, "attn_post_norm", "03_post_attn_norm" },
	{ 15, "attn_post_laurel", "04_attn_post_laurel" },
	{ 16, "attn_residual", "05_after_residual_1" },
	{ 17, "ffn_norm", "06_pre_ff_norm" },
	{ 18, "ffn_gate" },
	{ 18, "ffn_up" },
	{ 19, "ffn_act" },
	{ 18, "router_logits" },
	{ 19, "router_weights" },
	{ 20, "ffn_out", "07_mlp" },
	{ 20, "moe_out" },
	{ 21, "ffn_post_norm", "08_post_ff_norm" },
	{ 22, "ffn_residual", "09_after_residual_2" },
	{ 23, "ple_out" },
	{ 24, "after_ple", "10_after_ple" },
	{ 25, "output", "11_layer_out" },
	{ 26, "final_norm", "98_post_norm" },
	{ 27, "logits_pre_softcap", "99_logits_pre_softcap" },
	{ 28, "logits" },
};

static const char *without_number(const char *full)
{
	const char *digits = full + (isupper((unsigned char)*full) != 0);
	size_t n = strspn(digits, "0123456789");
	return n && digits[n] == '_' && digits[n + 1] ? digits + n + 1 : full;
}

/* Ranks are even, which leaves room for unknown labels after each. */
static bool look_up(const char *full, const char *name, lam_label *label)
{
	const row *found = NULL;
	lam_axes axes = LAM_AXES_TOKENS;
	for (const row *r = table; r < table + LAM_COUNT(table); r++) {
		bool ours = strcmp(r->ours, name) == 0;
		if (r->candle && (strcmp(r->candle, full) == 0 ||
				  (!ours && strcmp(without_number(r->candle), name) == 0))) {
			found = r;
			axes = r->axes;
			break;
		}
		if (ours)
			found = r;
	}
	if (!found)
		return false;
	label->name = found->ours;
	label->rank = 2 * (int)(found - table);
	label->stage = 2 * found->stage;
	label->axes = found->axes > LAM_AXES_HEADS ? found->axes : axes;
	return label->known = true;
}

static const char *translate(const lam_label_map *map, const char *full, const char *name)
{
	const char *found = lam_label_map_find(map, full);
	return found ? found : lam_label_map_find(map, name);
}

lam_label lam_label_of(const char *full, const lam_label_map *map)
{
	const char *mapped = translate(map, full, without_number(full));
	const char *written = mapped ? mapped : full;
	lam_label label = { without_number(written), written };
	label.gradient = lam_starts_with(label.name, "grad_");
	if (label.gradient) {
		label.name += strlen("grad_");
		mapped = lam_label_map_find(map, label.name);
		label.name = mapped ? without_number(mapped) : label.name;
	}
	if (look_up(mapped ? mapped : full, label.name, &label))
		return label;
	lam_label output = { .rank = 2, .stage = 2 };
	if (without_number(written) == written)
		look_up("output", "output", &output);
	label.rank = output.rank - 1;
	label.stage = output.stage - 1;
	return label;
}

/* Runs of digits compare as numbers. */
static int natural_order(const char *a, const char *b)
{
	for (;; a++, b++) {
		if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
			a += strspn(a, "0");
			b += strspn(b, "0");
			size_t n = strspn(a, "0123456789"), k = strspn(b, "0123456789");
			int order = n != k ? (n > k) - (n < k) : memcmp(a, b, n);
			if (order)
				return order;
			a += n;
			b += n;
		}
		if (*a != *b || !*a)
			return (unsigned char)*a - (unsigned char)*b;
	}
}

int lam_label_order(int layer_a, const lam_label *a, int layer_b, const lam_label *b)
{
	if (a->gradient != b->gradient)
		return a->gradient - b->gradient;
	int order = layer_a != layer_b	 ? (layer_a > layer_b) - (layer_a < layer_b)
		    : a->rank != b->rank ? a->rank - b->rank
					 : natural_order(a->full, b->full);
	return a->gradient ? -order : order;
}

char lam_label_side(const char *name)
{
	if (*name != 'q' && *name != 'k')
		return 0;
	bool reordered = !name[1] || !strcmp(name + 1, "_norm") || !strcmp(name + 1, "_rope");
	return reordered ? *name : 0;
}
