/* attention.c: RoPE and attention. */
#include "model/architecture.h"
#include "model/primitives.h"

static void rope(const lam_node *node, const lam_call *c)
{
	const lam_row_kernels *k = c->compute->kernels->row;
	const lam_settings *s = node->settings;
	float cosine[LAM_MAX_HEAD / 2], sine[LAM_MAX_HEAD / 2];
	k->angles((float)c->position, s->rope.frequencies, s->rope.gain, cosine, sine,
		  s->head_size / 2);
	for (size_t head = 0; head < node->width; head += s->head_size)
		k->rotate(c->in[0] + head, cosine, sine, c->out + head, s->head_size / 2);
}

static void rope_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	const lam_kernels *k = c->compute->kernels;
	const lam_settings *s = node->settings;
	float cosine[LAM_MAX_HEAD / 2], sine[LAM_MAX_HEAD / 2], turned[LAM_MAX_HEAD];
	k->row->angles(-(float)c->position, s->rope.frequencies, s->rope.gain, cosine, sine,
		       s->head_size / 2);
	for (size_t head = 0; head < node->width; head += s->head_size) {
		k->row->rotate(g->out + head, cosine, sine, turned, s->head_size / 2);
		lam_cmul_backward(k, 1, turned, g->in[0] + head, s->head_size);
	}
}

const lam_op lam_op_rope = { "rope", .row = rope, .in_place = true, .backward = rope_backward };

lam_kv lam_attention_store(const lam_node *node, bool exact)
{
	lam_kv kv = { .heads = node->settings->kv_heads,
		      .dim = node->settings->head_size,
		      .rounded = !exact };
	kv.page_stride = lam_kv_page_size(&kv);
	return kv;
}

static bool attend(const lam_node *node, const lam_call *c, lam_err *err)
{
	(void)err;
	const lam_settings *s = node->settings;
	lam_pages pages = { 0 };
	lam_kv own = lam_attention_store(node, c->compute->exact);
	if (!c->kv) {
		size_t positions = c->position + c->tokens;
		own.pages = lam_pages_reserve(&pages,
					      lam_ceil_div(positions, LAM_PAGE) * own.page_stride);
		lam_kv_store(c->compute, &own, 0, positions, c->in[1], c->in[2]);
	}
	lam_attend(c->compute,
		   &(lam_attention){ c->kv ? c->kv : &own, s->heads, s->window, s->attention_scale,
				     c->position, c->tokens, c->in[0], c->out });
	lam_pages_free(&pages);
	return true;
}

const lam_op lam_op_attention = { "attention", .batch = attend,
				  .backward = lam_attention_backward };
