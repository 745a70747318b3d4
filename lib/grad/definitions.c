#include "grad/definitions.h"

#include <assert.h>

#include "grad/f64.h"
#include "model/mixture.h"

/* One token's part of a call. Weights and biases that are vectors have been read. */
typedef struct {
	const lam_node *node;
	const lam_settings *s;
	const lam_exact_call *whole;
	size_t token, position, width; /* of the first input, or else of the result */
	const double *x, *other, *weight, *bias;
	double *y;
} row;

/* An op that says what channel i of its result is. */
#define CHANNELWISE(name, value)                                                                   \
	static void name(const row *r)                                                             \
	{                                                                                          \
		for (size_t i = 0; i < r->node->width; i++)                                        \
			r->y[i] = (value);                                                         \
	}

CHANNELWISE(copy, r->x[i])
CHANNELWISE(slice, r->x[(size_t)r->node->factor * r->node->width + i])
CHANNELWISE(add, r->x[i] + r->node->factor * r->other[i])
CHANNELWISE(scale, r->x[i] * r->node->factor)
CHANNELWISE(hadamard, r->x[i] * r->other[i])
CHANNELWISE(weigh, r->x[i] * r->weight[i])
CHANNELWISE(gain, r->x[i] * (r->weight ? *r->weight : 1))
CHANNELWISE(softcap, tanh(r->x[i] / r->node->factor) * r->node->factor)
CHANNELWISE(activation, activate(r->s->activation, r->x[i]) * (r->other ? r->other[i] : 1))
CHANNELWISE(cross_entropy, log_sum_exp(r->x, r->width) - r->x[r->whole->call->ids[r->token]])

static void mse(const row *r)
{
	for (size_t i = 0; i < r->width; i++)
		*r->y += pow(r->x[i] - r->other[i], 2) / (double)r->width;
}

static void softmax(const row *r)
{
	softmax_of(r->x, r->y, r->width);
}

static void causal_softmax(const row *r)
{
	softmax_of(r->x, r->y, LAM_MIN(r->position + 1, r->width));
}

static void add_table_row(const row *r, size_t index, double factor)
{
	double *entry = lam_nudge_row(r->whole->nudge, r->node->weights, index);
	add_times(r->y, factor, entry, r->width);
	free(entry);
}

static void embed(const row *r)
{
	add_table_row(r, (size_t)r->whole->call->ids[r->token], r->node->factor);
}

static void positions(const row *r)
{
	copy(r);
	add_table_row(r, r->position, 1);
}

static void norm(const row *r)
{
	size_t n = r->node->weights[0].shape[0];
	for (size_t at = 0; at < r->width; at += n) {
		double mean = 0, variance = 0;
		for (size_t i = 0; r->node->op == &lam_op_layer_norm && i < n; i++)
			mean += r->x[at + i] / (double)n;
		for (size_t i = 0; i < n; i++)
			variance += pow(r->x[at + i] - mean, 2) / (double)n;
		for (size_t i = 0; i < n; i++)
			r->y[at + i] = (r->x[at + i] - mean) / sqrt(variance + r->s->epsilon) *
					       (r->weight ? r->weight[i] : 1) +
				       (r->bias ? r->bias[i] : 0);
	}
}

static void unpair(const row *r)
{
	size_t half = r->s->head_size / 2;
	for (size_t head = 0; head < r->width; head += 2 * half)
		for (size_t i = 0; i < half; i++) {
			r->y[head + i] = r->x[head + 2 * i];
			r->y[head + half + i] = r->x[head + 2 * i + 1];
		}
}

/* As in transformers, the angle is by definition an f32. */
static void rope(const row *r)
{
	size_t half = r->s->head_size / 2;
	for (size_t i = 0; i < half; i++) {
		double angle = (float)r->position * r->s->rope.frequencies[i];
		double c = cos(angle) * r->s->rope.gain, s = sin(angle) * r->s->rope.gain;
		for (size_t at = i; at < r->width; at += 2 * half) {
			r->y[at] = r->x[at] * c - r->x[at + half] * s;
			r->y[at + half] = r->x[at + half] * c + r->x[at] * s;
		}
	}
}

static void attention(const row *r)
{
	const lam_settings *s = r->s;
	size_t dim = s->head_size, seen = r->token + 1;
	seen = s->window ? LAM_MIN(seen, s->window) : seen;
	double *shares = lam_alloc(seen, sizeof *shares);
	for (size_t head = 0; head < s->heads; head++) {
		size_t at =
			(r->token + 1 - seen) * s->key_width + head * s->kv_heads / s->heads * dim;
		for (size_t i = 0; i < seen; i++)
			shares[i] = s->attention_scale *
				    dot(r->x + head * dim, r->whole->in[1] + at + i * s->key_width,
					dim);
		softmax_of(shares, shares, seen);
		for (size_t i = 0; i < seen; i++)
			add_times(r->y + head * dim, shares[i],
				  r->whole->in[2] + at + i * s->key_width, dim);
	}
	free(shares);
}

static void route(const row *r)
{
	const float *chosen = r->whole->call->out + r->token * r->width;
	double total = 0;
	softmax(r);
	for (size_t e = 0; e < r->width; e++)
		total += r->y[e] *= chosen[e] != 0;
	for (size_t e = 0; r->s->renormalizes && e < r->width; e++)
		r->y[e] /= total;
}

/* One output of one part of an expert. */
static double expert_output(const row *r, uint32_t id, size_t part, size_t index, const double *x)
{
	const lam_weight *w = lam_expert_weight(r->node, id, part);
	size_t n = lam_weight_width(w);
	double *line =
		lam_nudge_row(r->whole->nudge, w, lam_expert_offset(r->node, id, part) / n + index);
	double output = dot(line, x, n);
	free(line);
	return output;
}

static void experts(const row *r)
{
	double *inner = lam_alloc(r->s->expert_width, sizeof *inner);
	for (uint32_t e = 0; e < r->s->experts; e++) {
		if (r->whole->call->in[1][r->token * r->s->experts + e] == 0)
			continue;
		for (size_t i = 0; i < r->s->expert_width; i++)
			inner[i] =
				activate(r->s->activation, expert_output(r, e, LAM_GATE, i, r->x)) *
				expert_output(r, e, LAM_UP, i, r->x);
		for (size_t i = 0; i < r->width; i++)
			r->y[i] += r->other[e] * expert_output(r, e, LAM_DOWN, i, inner);
	}
	free(inner);
}

/* The first token's call does the products of all, so that the weights are decoded once. */
static void linear(const row *r)
{
	const lam_weight *w = r->node->weights;
	size_t outputs = r->node->width;
	for (size_t i = 0; r->token == 0 && i < w->tensor->shape[0]; i++) {
		double *line = lam_nudge_row(r->whole->nudge, w, i);
		for (size_t t = 0; t < r->whole->call->tokens; t++)
			if (w->transposed)
				add_times(r->y + t * outputs, r->x[t * r->width + i], line,
					  outputs);
			else
				r->y[t * outputs + i] = dot(line, r->x + t * r->width, r->width);
		free(line);
	}
	if (r->bias)
		add_times(r->y, 1, r->bias, outputs);
}

/* clang-format off */
#define NAMED(name) { #name, name }
static const struct {
	const char *op;
	void (*define)(const row *r);
} definitions[] = {
	NAMED(copy), NAMED(slice), NAMED(add), NAMED(scale), NAMED(hadamard), NAMED(weigh),
	NAMED(gain), NAMED(softcap), NAMED(activation), NAMED(cross_entropy), NAMED(mse),
	NAMED(softmax), NAMED(causal_softmax), NAMED(embed), NAMED(positions), NAMED(unpair),
	NAMED(rope), NAMED(attention), NAMED(route), NAMED(experts), NAMED(linear),
	{ "rms_norm", norm }, { "layer_norm", norm },
};
/* clang-format on */

static double *vector_of(const lam_node *node, size_t index, const lam_nudge *nudge)
{
	return index < node->weight_count && node->weights[index].vector
		       ? lam_nudge_row(nudge, &node->weights[index], 0)
		       : NULL;
}

void lam_node_define(const lam_node *node, const lam_exact_call *c)
{
	size_t at = 0, width = (node->inputs[0] ? node->inputs[0] : node)->width;
	for (; strcmp(definitions[at].op, node->op->name) != 0; at++)
		assert(at + 1 < LAM_COUNT(definitions));
	double *weight = vector_of(node, 0, c->nudge), *bias = vector_of(node, 1, c->nudge);
	memset(c->out, 0, c->call->tokens * node->width * sizeof *c->out);
	for (size_t t = 0; t < c->call->tokens; t++)
		definitions[at].define(
			&(row){ node, node->settings, c, t, c->call->position + t, width,
				node->inputs[0] ? c->in[0] + t * width : NULL,
				node->inputs[1] ? c->in[1] + t * node->inputs[1]->width : NULL,
				weight, bias, c->out + t * node->width });
	free(weight);
	free(bias);
}
