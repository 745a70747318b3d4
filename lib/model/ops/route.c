/* route.c: choosing each token's experts. */
#include "model/mixture.h"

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

static void route(const lam_node *node, const lam_call *c)
{
	const lam_row_kernels *k = c->compute->kernels->row;
	const lam_settings *s = node->settings;
	const float *logits = c->in[0];
	uint32_t chosen[LAM_MAX_EXPERTS] = { 0 };
	lam_largest(logits, s->experts, chosen, s->experts_used);

	float powers[LAM_MAX_EXPERTS], total = 0;
	for (size_t e = 0; e < s->experts; e++)
		powers[e] = logits[e] - logits[chosen[0]];
	k->exp(powers, powers, s->experts);
	for (size_t i = 0; i < (s->renormalizes ? s->experts_used : s->experts); i++)
		total += powers[s->renormalizes ? chosen[i] : i];
	if (!k->all_finite(logits, s->experts))
		total = NAN; /* or a broken router would just not choose that expert */

	memset(c->out, 0, s->experts * sizeof *c->out);
	for (size_t i = 0; i < s->experts_used; i++)
		c->out[chosen[i]] = powers[chosen[i]] / total;
}

const lam_op lam_op_route = { "route", .row = route };
