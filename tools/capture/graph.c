/* graph.c: which of llama.cpp's nodes is which checkpoint.
 *
 * Its names for nodes repeat, and differ among architectures and releases: ffn_out may or may not
 * include the residual. The names of weights are fixed by GGUF, so a node is known by the weight
 * that it reads wherever it reads one. A later node with the same label, such as the sum with a
 * bias, replaces the earlier. */
#include "tools/capture/graph.h"

#include "compare/gap.h"
#include "compare/labels.h"
#include "tools/capture/slot.h"

/* clang-format off */
#define LABELS(X) \
	X(tokens) X(input) X(ple_input) X(attn_norm) X(q) X(k) X(v) X(q_norm) X(k_norm) X(v_norm) \
	X(q_rope) X(k_rope) X(attn_mix) X(attn_out) X(attn_post_norm) X(attn_residual) X(ffn_norm) \
	X(ffn_gate) X(ffn_up) X(ffn_act) X(router_logits) X(router_weights) X(ffn_out) X(moe_out) \
	X(ffn_post_norm) X(ple_out) X(output) X(final_norm) X(logits)
#define NUMBER(name) L_##name,
#define NAME(name) #name,
typedef enum { LABELS(NUMBER) LABEL_COUNT, NONE = L_tokens } label;
static const char *const label_names[] = { LABELS(NAME) };
/* clang-format on */

/* `read` labels what a product multiplies, or what a norm normalizes. */
static const struct {
	const char *weight;
	label result, read;
} by_weight[] = {
	{ "attn_norm", L_attn_norm, L_input },
	{ "attn_q", L_q },
	{ "attn_k", L_k },
	{ "attn_v", L_v },
	{ "attn_q_norm", L_q_norm },
	{ "attn_k_norm", L_k_norm },
	{ "attn_output", L_attn_out, L_attn_mix },
	{ "post_attention_norm", L_attn_post_norm },
	{ "ffn_norm", L_ffn_norm, L_attn_residual },
	{ "ffn_gate", L_ffn_gate },
	{ "ffn_up", L_ffn_up },
	{ "ffn_down", L_ffn_out, L_ffn_act },
	{ "ffn_gate_inp", L_router_logits },
	{ "post_ffw_norm", L_ffn_post_norm },
	{ "post_norm", L_ple_out },
	{ "output_norm", L_final_norm },
};

static const struct {
	const char *name;
	enum ggml_op op; /* or none, for any */
	label result;
} by_name[] = {
	{ "embd", GGML_OP_NONE, L_input },
	{ "inp_scaled", GGML_OP_NONE, L_input },
	{ "Qcur", GGML_OP_VIEW, L_q },
	{ "Kcur", GGML_OP_VIEW, L_k },
	{ "Vcur", GGML_OP_VIEW, L_v },
	{ "Vcur_normed", GGML_OP_RMS_NORM, L_v_norm },
	{ "Qcur", GGML_OP_ROPE, L_q_rope },
	{ "Kcur", GGML_OP_ROPE, L_k_rope },
	{ "Qcur_pos", GGML_OP_ROPE, L_q_rope },
	{ "Kcur_pos", GGML_OP_ROPE, L_k_rope },
	{ "ffn_moe_out", GGML_OP_NONE, L_moe_out },
	{ "l_out", GGML_OP_NONE, L_output },
	{ "inp_per_layer", GGML_OP_NONE, L_ple_input },
	{ "ffn_moe_weighted", GGML_OP_MUL, L_router_weights },
};

/* Their converters interleave the halves of each head of queries and keys. */
static const char *const interleaving[] = { "llama", "granite", "granitemoe", "smollm3", "deci" };

typedef struct {
	slot slots[LABEL_COUNT];
	size_t head_size;
	bool shares_experts; /* some run for every token, so the routed ones are not the whole */
} layer_state;

struct graph_watcher {
	int layers;
	size_t vocabulary;
	bool interleaved;
	bool scales_experts; /* later than a dump's router_weights do, so that ours would differ */
	layer_state *states; /* one more, for the head */
	slot picks;
};

graph_watcher *graph_watcher_open(const struct llama_model *model)
{
	graph_watcher *w = lam_alloc(1, sizeof *w);
	w->layers = llama_model_n_layer(model);
	w->vocabulary = (size_t)llama_vocab_n_tokens(llama_model_get_vocab(model));
	w->states = lam_alloc((size_t)w->layers + 1, sizeof *w->states);
	char architecture[64] = "";
	llama_model_meta_val_str(model, "general.architecture", architecture, sizeof architecture);
	for (size_t i = 0; i < LAM_COUNT(interleaving); i++)
		w->interleaved |= strcmp(architecture, interleaving[i]) == 0;
	w->scales_experts = strcmp(architecture, "gemma4") == 0;
	return w;
}

void graph_watcher_close(graph_watcher *w)
{
	for (int layer = 0; layer <= w->layers; layer++)
		for (int i = 0; i < LABEL_COUNT; i++)
			free(w->states[layer].slots[i].values);
	free(w->states);
	free(w->picks.values);
	free(w);
}

/* A column for each expert, from the weights of those that were picked. */
static void keep_router_weights(graph_watcher *w, layer_state *state, const struct ggml_tensor *t)
{
	slot chosen = { 0 };
	slot_keep(&chosen, t);
	size_t count = state->slots[L_router_logits].count, picked = (size_t)t->ne[1];
	if (count && !w->scales_experts && chosen.count && chosen.count == w->picks.count) {
		size_t experts = count / (chosen.count / picked);
		float *out = slot_reserve(&state->slots[L_router_weights], count);
		memset(out, 0, count * sizeof *out);
		for (size_t i = 0; i < chosen.count; i++)
			out[i / picked * experts + (size_t)w->picks.values[i]] = chosen.values[i];
	}
	free(chosen.values);
}

/* Finds the weight that a node reads: "blk.3.attn_q.bias" gives attn_q and the state of layer 3.
 * A copy on another back end has its name within a longer one. */
static layer_state *weight_of(graph_watcher *w, const struct ggml_tensor *node, lam_str *name)
{
	bool product = node->op == GGML_OP_MUL_MAT || node->op == GGML_OP_MUL_MAT_ID;
	if (!product && node->op != GGML_OP_MUL && node->op != GGML_OP_ADD)
		return NULL;
	const struct ggml_tensor *weight = node->src[!product];
	const char *mark = strchr(weight->name, '#');
	char *text = (char *)(mark ? mark + 1 : weight->name);
	long layer = w->layers;
	if (lam_starts_with(text, "blk.")) {
		layer = strtol(text + strlen("blk."), &text, 10);
		text += *text == '.';
	}
	*name = (lam_str){ text, strcspn(text, ".") };
	text += name->size;
	bool found = weight->op == GGML_OP_NONE && layer >= 0 && layer <= w->layers &&
		     (lam_starts_with(text, ".weight") || lam_starts_with(text, ".bias"));
	return found ? &w->states[layer] : NULL;
}

static bool watch_weight(graph_watcher *w, const struct ggml_tensor *node, bool ask)
{
	lam_str name;
	layer_state *state = weight_of(w, node, &name);
	if (!state)
		return false;
	state->shares_experts |= lam_str_is(name, "ffn_down_shexp");
	if (node->op == GGML_OP_MUL_MAT_ID) {
		if (!ask)
			slot_keep(&w->picks, node->src[2]);
		return true;
	}
	for (size_t i = 0; i < LAM_COUNT(by_weight); i++) {
		if (!lam_str_is(name, by_weight[i].weight))
			continue;
		if (ask)
			return true;
		slot_keep(&state->slots[by_weight[i].result], node);
		const struct ggml_tensor *read = node->op == GGML_OP_MUL_MAT ? node->src[1]
						 : node->op == GGML_OP_MUL   ? node->src[0]->src[0]
									     : NULL;
		if (by_weight[i].read != NONE && read)
			slot_keep(&state->slots[by_weight[i].read], read);
	}
	return false;
}

/* A node of a layer is named like "Qcur-3". */
static bool watch_name(graph_watcher *w, const struct ggml_tensor *node, bool ask)
{
	lam_str name = { node->name, strcspn(node->name, "-") };
	char *rest = (char *)node->name + name.size;
	long layer = *rest ? strtol(rest + 1, &rest, 10) : 0;
	if (*rest || layer < 0 || layer >= w->layers)
		return false;
	layer_state *state = &w->states[layer];
	for (size_t i = 0; i < LAM_COUNT(by_name); i++) {
		label result = by_name[i].result;
		if (!lam_str_is(name, by_name[i].name) ||
		    (by_name[i].op && by_name[i].op != node->op))
			continue;
		if (ask)
			return true;
		if (node->op == GGML_OP_ROPE)
			state->head_size = (size_t)node->ne[0];
		if (result == L_router_weights)
			keep_router_weights(w, state, node->src[1]);
		else
			slot_keep(&state->slots[result], node);
		if (result == L_output && layer + 1 < w->layers)
			slot_keep(&state[1].slots[L_input], node);
	}
	return false;
}

bool graph_watch(struct ggml_tensor *node, bool ask, void *watcher)
{
	bool wanted = watch_weight(watcher, node, ask);
	return watch_name(watcher, node, ask) || wanted || !ask;
}

static bool put(lam_dump *dump, size_t position, int layer, label which, const float *values,
		size_t tokens, size_t width, lam_err *err)
{
	lam_dump_name name = { position, layer, which, label_names[which] };
	return lam_dump_put(dump, &name, values, tokens, width, err);
}

static bool write_layer(graph_watcher *w, int layer, lam_dump *dump, size_t position, size_t tokens,
			lam_err *err)
{
	layer_state *state = &w->states[layer];
	bool only_experts = !state->slots[L_ffn_out].count && !state->shares_experts;
	for (label i = L_input; i < LABEL_COUNT; i++) {
		slot *s = &state->slots[i];
		size_t count = s->count;
		s->count = 0;
		if (!count || !tokens || count % tokens)
			continue;
		if (w->interleaved && state->head_size && lam_label_side(label_names[i]))
			lam_interleave(s->values, count, state->head_size, true);
		if (!put(dump, position, layer < w->layers ? layer : LAM_HEAD_LAYER,
			 i == L_moe_out && only_experts ? L_ffn_out : i, s->values, tokens,
			 count / tokens, err))
			return false;
	}
	return true;
}

bool graph_write(graph_watcher *w, lam_dump *dump, size_t position, const int32_t *ids,
		 size_t tokens, const float *logits, lam_err *err)
{
	float *numbers = slot_reserve(&w->states->slots[L_tokens], tokens);
	for (size_t i = 0; i < tokens; i++)
		numbers[i] = (float)ids[i];
	bool ok = put(dump, position, 0, L_tokens, numbers, tokens, 0, err);
	for (int layer = 0; ok && layer <= w->layers; layer++)
		ok = write_layer(w, layer, dump, position, tokens, err);
	return ok &&
	       put(dump, position, LAM_HEAD_LAYER, L_logits, logits, tokens, w->vocabulary, err);
}
