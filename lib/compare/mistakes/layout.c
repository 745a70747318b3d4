/* layout.c: the right values in the wrong channels. */
#include "compare/mistakes/siblings.h"

enum { MAX_MATCHED = 1 << 15 }; /* channels; matching takes their square */

static bool is_labelled(const lam_node *node, const char *labels)
{
	return node->dumped && !node->label[1] && strchr(labels, node->label[0]);
}

/* GGUF's permutation for heads of `size`, or its inverse; and then undone for heads of `then`. */
static void propose_order(const lam_case *c, size_t size, bool back, size_t then, const char *text)
{
	size_t width = c->node->width, own = lam_siblings_of(c->replay, c->node).own;
	float *table = lam_case_table(c, width);
	for (size_t i = 0; i < width; i++) {
		size_t source = back ? lam_interleaved(lam_interleaved(i, size, true), then, false)
				     : lam_interleaved(lam_interleaved(i, then, true), size, false);
		table[i] = (float)(own + source);
	}
	size_t heads = width / size, own_heads = width / c->node->settings->head_size;
	lam_propose(c, (lam_edit){ .value = (double)heads,
				   .own = (double)own_heads,
				   .table = table,
				   .text = text });
}

static void propose_orders(const lam_case *c)
{
	size_t own = c->node->settings->head_size, width = c->node->width;
	if (!is_labelled(c->node, "qkv") || own % 2 || width % own)
		return;
	bool interleaved =
		lam_convention_of(c->replay, c->node->layer)->interleaved && *c->node->label != 'v';
	const char *unpaired =
		interleaved ? "has its channels in transformers' order, where its partner and RoPE "
			      "have GGUF's"
			    : "has its channels out of GGUF's order, which they were never in";
	propose_order(c, own, false, 2,
		      interleaved ? "has GGUF's permutation of channels applied twice"
				  : "has its channels in GGUF's order, where RoPE and attention "
				    "expect transformers'");
	propose_order(c, own, true, 2, unpaired);
	for (size_t size = 4; size <= width; size += 2)
		for (int variant = 0; size != own && width % size == 0 && variant < 4; variant++)
			propose_order(c, size, variant & 1, variant & 2 ? own : 2,
				      "has GGUF's permutation of channels made for {} heads, where "
				      "there are {}");
}

/* A fused matrix is all queries, then all keys, then all values. Some models instead keep each key
 * head's queries, key and value together. */
static void propose_cuts(const lam_case *c)
{
	if (!is_labelled(c->node, "qkv"))
		return;
	lam_siblings s = lam_siblings_of(c->replay, c->node);
	size_t groups = c->node->settings->kv_heads, width = c->node->width;
	if (s.count < 3 || groups == 1 || s.width % groups || width % groups)
		return;
	float *table = lam_case_table(c, width);
	for (size_t i = 0, part = width / groups; i < width; i++) {
		size_t source = i / part * (s.width / groups) + s.own / groups + i % part;
		table[i] = (float)source;
	}
	lam_propose(c, (lam_edit){ .table = table });
}

/* Where q, k and v are not dumped, their cut is made all at once. */
static void cut_attention_inputs(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	size_t groups = run->settings.kv_heads, widths[3], total = 0;
	float *in[3];
	for (int i = 0; i < 3; i++) {
		in[i] = lam_run_input(run, i);
		total += widths[i] = lam_run_width(run, i);
	}
	float *all = lam_arena_alloc(&run->scratch, total, sizeof *all);
	for (size_t row = run->from; row < run->to; row++) {
		float *at = all;
		for (int i = 0; i < 3; i++)
			at = mempcpy(at, in[i] + row * widths[i], widths[i] * sizeof *all);
		at = all;
		for (size_t n = 0; n < 3 * groups; at += widths[n++ % 3] / groups)
			memcpy(in[n % 3] + row * widths[n % 3] + n / 3 * (widths[n % 3] / groups),
			       at, widths[n % 3] / groups * sizeof *all);
	}
}

/* Gate and up in each other's place are a mistake of the activation's. */
static bool is_gate_or_up(const lam_node *node)
{
	return !strcmp(node->label, "ffn_gate") || !strcmp(node->label, "ffn_up");
}

static void propose_sibling(const lam_case *c)
{
	lam_siblings s = lam_siblings_of(c->replay, c->node);
	size_t width = c->node->width;
	for (size_t i = 0, at = 0; c->got && i < s.count; at += s.nodes[i++]->width) {
		if (s.nodes[i] == c->node || s.nodes[i]->width != width)
			continue;
		float *table = lam_case_table(c, width);
		for (size_t k = 0; k < width; k++)
			table[k] = (float)(at + k);
		lam_propose(c, (lam_edit){ .table = table,
					   .text = lam_arena_format(
						   &c->replay->arena,
						   "holds what %s should: they are swapped",
						   s.nodes[i]->label) });
	}
}

static void propose_gate_swap(const lam_case *c)
{
	if (is_gate_or_up(c->node))
		propose_sibling(c);
}

static void propose_any_order(const lam_case *c)
{
	lam_siblings s = lam_siblings_of(c->replay, c->node);
	/* Channels that are out of order in the embedding come from decoding its blocks. */
	bool embeds = c->check->product && c->check->product->op == &lam_op_embed;
	const float *table =
		c->got && !embeds && s.width <= MAX_MATCHED ? lam_match_columns(c, &s) : NULL;
	size_t i = 0;
	while (table && i < c->node->width && (size_t)table[i] == s.own + i)
		i++;
	if (!table || i == c->node->width)
		return;
	size_t source = (size_t)table[i], k = 0;
	for (; source >= s.nodes[k]->width; k++)
		source -= s.nodes[k]->width;
	lam_propose(c, (lam_edit){ .table = table,
				   .text = lam_arena_format(&c->replay->arena,
							    "has the right values in the wrong "
							    "channels: %zu holds channel %zu of %s",
							    i, source, s.nodes[k]->label) });
}

static void propose_input_orders(const lam_case *c)
{
	size_t width = c->node->width;
	for (size_t size = 4; c->got && size <= width; size += 2)
		for (int back = 0; width % size == 0 && back < 2; back++)
			lam_propose(c, (lam_edit){ .value = (double)size, .own = back });
}

static void reorder_input(lam_run *run, const lam_edit *edit)
{
	size_t width = run->node.width;
	lam_interleave(lam_run_input(run, 0) + run->from * width, (run->to - run->from) * width,
		       (size_t)edit->value, edit->own);
}

static void propose_transposed(const lam_case *c)
{
	const lam_matrix *m = &c->node->weights[0].matrix;
	if (m->rows == m->cols && m->type->block == 1 && m->layout != LAM_PANELS)
		lam_propose(c, (lam_edit){ 0 });
}

static void transpose(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	lam_matrix *m = &run->weights[0].matrix;
	if (m->type->block == 1 && m->layout != LAM_PANELS)
		m->layout = m->layout == LAM_ROWS ? LAM_COLUMNS : LAM_ROWS;
}

#define CUT_PER_HEAD                                                                               \
	"cuts the fused QKV matrix head by head, where it holds all of Q, then K, then V"

const lam_mistake lam_layout_mistakes[] = {
	{ "layout", NULL, propose_orders, .after = lam_gather, .gross = true },
	{ "layout", NULL, propose_cuts, .after = lam_gather, CUT_PER_HEAD, .gross = true },
	{ "layout", &lam_op_attention, NULL, cut_attention_inputs, .text = CUT_PER_HEAD,
	  .gross = true },
	{ "activation", NULL, propose_gate_swap, .after = lam_gather, .gross = true },
	{ "layout", NULL, propose_sibling, .after = lam_gather, .gross = true },
	{ "layout", &lam_op_rope, propose_input_orders, reorder_input,
	  .text = "is given its channels with GGUF's permutation for heads of {}", .gross = true },
	{ "layout", &lam_op_linear, propose_transposed, transpose,
	  .text = "has its matrix transposed", .gross = true },
	{ "layout", NULL, propose_any_order, .after = lam_gather, .gross = true },
	{ 0 },
};
