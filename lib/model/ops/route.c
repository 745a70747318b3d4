/* route.c: choosing each token's experts. */
#include "model/mixture.h"
#include "model/primitives.h"

enum { SURE_SHARE = 4 }; /* a preference never drops the best quarter of a token's experts */

void lam_largest(const float *values, size_t n, uint32_t *indices, size_t count)
{
	for (uint32_t i = 0; i < n; i++) {
		size_t at = LAM_MIN(i, count);
		for (; at > 0 && values[i] > values[indices[at - 1]]; at--)
			if (at < count)
				indices[at] = indices[at - 1];
		if (at < count)
			indices[at] = i;
	}
}

size_t lam_chosen(const float *weights, size_t experts, uint32_t *chosen)
{
	size_t count = 0;
	for (uint32_t e = 0; e < experts; e++)
		if (weights[e] != 0)
			chosen[count++] = e;
	return count;
}

/* Chooses again, apart from the first few, with a bonus for the experts that are in memory. */
static void prefer_cached(const lam_node *node, const lam_call *c, uint32_t *chosen)
{
	const lam_settings *s = node->settings;
	const float *logits = c->in[0];
	float scores[LAM_MAX_EXPERTS] = { 0 }, least = logits[0];
	for (size_t e = 0; e < s->experts; e++)
		least = LAM_MIN(least, logits[e]);
	float bonus = c->preference * (logits[chosen[0]] - least);
	for (uint32_t e = 0; e < s->experts; e++)
		scores[e] = logits[e] + (lam_store_holds(c->store, node->layer, e) ? bonus : 0);
	for (size_t i = 0; i < lam_ceil_div(s->experts_used, SURE_SHARE); i++)
		scores[chosen[i]] = INFINITY;
	lam_largest(scores, s->experts, chosen, s->experts_used);
}

static void route(const lam_node *node, const lam_call *c)
{
	const lam_row_kernels *k = c->compute->kernels->row;
	const lam_settings *s = node->settings;
	const float *logits = c->in[0];
	uint32_t chosen[LAM_MAX_EXPERTS] = { 0 };
	lam_largest(logits, s->experts, chosen, s->experts_used);
	float top = logits[chosen[0]];
	if (c->store && c->preference > 0)
		prefer_cached(node, c, chosen);

	float powers[LAM_MAX_EXPERTS], total = 0;
	for (size_t e = 0; e < s->experts; e++)
		powers[e] = logits[e] - top;
	k->exp(powers, powers, s->experts);
	for (size_t i = 0; i < (s->renormalizes ? s->experts_used : s->experts); i++)
		total += powers[s->renormalizes ? chosen[i] : i];
	if (!k->all_finite(logits, s->experts))
		total = NAN; /* or a broken router would just not choose that expert */

	memset(c->out, 0, s->experts * sizeof *c->out);
	for (size_t i = 0; i < s->experts_used; i++)
		c->out[chosen[i]] = powers[chosen[i]] / total;
}

static void route_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	size_t n = node->width;
	float shares[LAM_MAX_EXPERTS], dshares[LAM_MAX_EXPERTS];
	for (size_t e = 0; e < n; e++)
		dshares[e] = c->out[e] != 0 ? g->out[e] : 0;
	lam_softmax_row(c->compute->kernels, c->in[0], 0, n, shares, n);
	/* Renormalized weights are a softmax of the chosen logits alone. */
	lam_softmax_backward(node->settings->renormalizes ? c->out : shares, dshares, g->in[0], n);
}

const lam_op lam_op_route = { "route", .row = route, .backward = route_backward };
