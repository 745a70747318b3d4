/* mixture.c: which matrix gets how many bits. The choices are llama.cpp's, so that a name such as
 * q4_k_m promises the size and quality that people know it for. */
#include "pack/pack.h"

typedef struct {
	lam_type_id usual, head;
	lam_type_id sensitive; /* the values and the down projection, in about half the layers */
} mixture;

/* In the order of LAM_QUANTS. */
static const mixture mixtures[] = {
	{ LAM_Q8_0, LAM_Q8_0, LAM_Q8_0 }, { LAM_Q4_0, LAM_Q6_K, LAM_Q4_0 },
	{ LAM_Q4_K, LAM_Q6_K, LAM_Q4_K }, { LAM_Q4_K, LAM_Q6_K, LAM_Q6_K },
	{ LAM_Q6_K, LAM_Q6_K, LAM_Q6_K },
};

static bool is_head(const lam_model *model, const lam_weight *w)
{
	const lam_node *node = model->nodes + model->count - 1;
	while (!node->weight_count)
		node--;
	return node->weights[0].tensor == w->tensor;
}

/* The first and the last eighth of the layers, and every third between them. */
static bool is_sensitive(const lam_model *model, const lam_node *node, const lam_weight *w)
{
	int eighth = model->layers / 8, layer = node->layer;
	return (strstr(w->role, ".attn_v.") || strstr(w->role, ".attn_qkv.") ||
		strstr(w->role, ".ffn_down")) &&
	       (layer < eighth || layer >= 7 * model->layers / 8 || (layer - eighth) % 3 == 2);
}

const lam_type *lam_pack_type(int quant, const lam_model *model, const lam_node *node,
			      const lam_weight *w)
{
	if (quant < 0 || lam_starts_with(w->role, "position_embd") || strstr(w->role, "_gate_inp"))
		return w->tensor->type;
	const mixture *mix = &mixtures[quant];
	lam_type_id id = is_head(model, w)		? mix->head
			 : is_sensitive(model, node, w) ? mix->sensitive
							: mix->usual;
	/* With eight experts attention is a small share, and worth its bits. */
	if (node->settings->experts == 8 &&
	    (strstr(w->role, ".attn_k.") || strstr(w->role, ".attn_v.")))
		id = LAM_Q8_0;
	if (node->settings->experts == 8 && strstr(w->role, ".attn_output.") && id == LAM_Q4_K)
		id = LAM_Q6_K;
	/* Where rows are no whole number of blocks, a smaller block that is no coarser. */
	size_t cols = w->shape[w->rank - 1];
	if (cols % lam_types[id].block)
		id = id == LAM_Q4_K ? LAM_Q5_0 : LAM_Q8_0;
	return cols % lam_types[id].block ? w->tensor->type : &lam_types[id];
}
