/* experts_backward.c: back through each chosen expert, whose inner values are worked out again.
 *
 * The choice counts as fixed, so a weight of zero gets no gradient. */
#include "model/mixture.h"
#include "model/primitives.h"

/* One expert, and a row in each buffer for each token that chose it. */
typedef struct {
	const lam_node *node;
	const lam_call *call;
	const lam_gradients *g;
	lam_expert expert;
	uint32_t *tokens;
	size_t count;
	float *x, *dx, *dy;				 /* as wide as the model */
	float *gate, *up, *inner, *dgate, *dup, *dinner; /* as wide as the expert */
} pass;

static void lay_out(pass *p, lam_pages *room)
{
	size_t wide = p->count * p->node->width,
	       narrow = p->count * p->node->settings->expert_width;
	size_t size = (3 * wide + 6 * narrow) * sizeof(float);
	float *next = memset(lam_pages_reserve(room, size), 0, size);
	float **buffers[] = { &p->x,	 &p->dx,    &p->dy,  &p->gate,	&p->up,
			      &p->inner, &p->dgate, &p->dup, &p->dinner };
	for (size_t i = 0; i < LAM_COUNT(buffers); next += i++ < 3 ? wide : narrow)
		*buffers[i] = next;
}

static void part_backward(const pass *p, size_t part, const float *x, const float *dy, float *dx)
{
	const lam_weight *w = lam_expert_weight(p->node, p->expert.id, part);
	float *dw = lam_weight_gradient(p->g, (size_t)(w - p->node->weights));
	lam_matmul_backward(p->call->compute, &p->expert.parts[part], p->count, x, dy, dx,
			    dw ? dw + lam_expert_offset(p->node, p->expert.id, part) : NULL);
}

static void expert_backward(const pass *p)
{
	const lam_settings *s = p->node->settings;
	const lam_kernels *k = p->call->compute->kernels;
	const float *weights = p->call->in[1] + p->expert.id;
	size_t width = p->node->width, n = s->expert_width;
	for (size_t i = 0; i < p->count; i++) {
		memcpy(p->x + i * width, p->call->in[0] + p->tokens[i] * width,
		       width * sizeof *p->x);
		memcpy(p->dy + i * width, p->g->out + p->tokens[i] * width, width * sizeof *p->dy);
	}
	lam_product both[] = {
		{ &p->expert.parts[LAM_GATE], .tokens = p->count, .x = p->x, .y = p->gate },
		{ &p->expert.parts[LAM_UP], .tokens = p->count, .x = p->x, .y = p->up },
	};
	lam_multiply(p->call->compute, both, LAM_COUNT(both));
	k->row->activate(s->activation, p->gate, p->up, p->inner, p->count * n);

	/* The weight is taken to scale what `down` reads, which spares us the forward product. */
	for (size_t i = 0; i < p->count; i++)
		k->row->add(NULL, p->inner + i * n, weights[p->tokens[i] * s->experts],
			    p->dup + i * n, n);
	part_backward(p, LAM_DOWN, p->dup, p->dy, p->dinner);
	memset(p->dup, 0, p->count * n * sizeof *p->dup);
	for (size_t i = 0; i < p->count; i++) {
		size_t at = p->tokens[i] * s->experts;
		float *dinner = p->dinner + i * n;
		p->g->in[1][at + p->expert.id] += lam_row_dot(dinner, p->inner + i * n, n);
		k->row->add(NULL, dinner, weights[at], dinner, n);
	}

	lam_activate_backward(k, s->activation, p->gate, p->up, p->dinner, p->dgate, p->dup,
			      p->count * n);
	part_backward(p, LAM_GATE, p->x, p->dgate, p->dx);
	part_backward(p, LAM_UP, p->x, p->dup, p->dx);
	for (size_t i = 0; i < p->count; i++)
		lam_cmul_backward(k, 1, p->dx + i * width, p->g->in[0] + p->tokens[i] * width,
				  width);
}

void lam_experts_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	size_t experts = node->settings->experts;
	uint32_t *tokens = lam_alloc(c->tokens, sizeof *tokens);
	lam_pages room = { 0 };
	for (uint32_t e = 0; e < experts; e++) {
		pass p = { node, c, g, lam_expert_of(node, e), tokens };
		for (uint32_t t = 0; t < c->tokens; t++)
			if (c->in[1][t * experts + e] != 0)
				tokens[p.count++] = t;
		if (p.count) {
			lay_out(&p, &room);
			expert_backward(&p);
		}
	}
	lam_pages_free(&room);
	free(tokens);
}
