#include "grad/examples.h"

#include "grad/bare.h"
#include "grad/operands.h"
#include "model/mixture.h"
#include "model/primitives.h"

static void unary(lam_example *e)
{
	input(e, "x", extent(e, 270), 4);
}

static void binary(lam_example *e)
{
	input(e, "a", extent(e, 270), 4);
	input(e, "b", e->node.width, 4);
}

static void gelu(lam_example *e)
{
	e->settings.activation = LAM_GELU_TANH;
	unary(e);
}

static void geglu(lam_example *e)
{
	e->settings.activation = LAM_GELU_TANH;
	binary(e);
}

static void matmul_nt(lam_example *e)
{
	input(e, "x", extent(e, 60), 2);
	e->node.width = extent(e, 1030);
	weight(e, "weight", e->node.width, e->inputs[0].width, 0);
	optional(e, "bias", e->node.width);
}

static void matmul(lam_example *e)
{
	bool deep = e->seed / 10 % 2;
	input(e, "x", extent(e, deep ? 1030 : 60), 2);
	e->node.width = extent(e, deep ? 60 : 1030);
	lam_weight *w = weight(e, "weight", e->inputs[0].width, e->node.width, 0);
	w->transposed = true;
	w->matrix = lam_matrix_transposed(&w->matrix);
	optional(e, "bias", e->node.width);
}

static void softmax_rows(lam_example *e)
{
	unary(e);
	e->call.position = e->large ? 200 : 0;
	if (e->seed % 3 == 0)
		e->node.op = &lam_op_causal_softmax;
}

static void heads(lam_example *e)
{
	lam_settings *s = &e->settings;
	s->head_size = 2 * between(e, 2, 5) + (e->large ? 120 : 0);
	input(e, "x", between(e, 1, 3) * s->head_size, 2);
}

static void rope_tab(lam_example *e)
{
	lam_rope_settings *rope = &e->settings.rope;
	heads(e);
	e->call.position = between(e, 0, e->seed % 2 ? 131072 : 64);
	rope->base = pow(10, real(e, 3, 6));
	rope->gain = e->seed % 3 ? 1 : real(e, 1, 1.5);
	for (size_t i = 0; i < e->settings.head_size; i += 2)
		rope->frequencies[i / 2] =
			(float)pow(rope->base, -(double)i / (double)e->settings.head_size);
}

static void rmsnorm_rows(lam_example *e)
{
	size_t run = extent(e, 270);
	input(e, "x", between(e, 1, 2) * run, 3);
	optional(e, "weight", run);
}

static void layernorm_rows(lam_example *e)
{
	input(e, "x", extent(e, 270) + 1, 3);
	weight(e, "weight", e->node.width, 0, 0);
	weight(e, "bias", e->node.width, 0, 0);
}

static void softce_rows(lam_example *e)
{
	input(e, "logits", extent(e, 1100), 4);
	ids(e, e->node.width);
	e->node.width = 1;
}

static void mse(lam_example *e)
{
	binary(e);
	e->node.width = 1;
}

static void embedding(lam_example *e)
{
	e->node.width = extent(e, 270);
	ids(e, weight(e, "table", extent(e, 40), e->node.width, 0)->shape[0]);
}

static void positions(lam_example *e)
{
	unary(e);
	e->call.position = extent(e, 40);
	weight(e, "table", e->call.position + e->call.tokens + 1, e->node.width, 0);
}

static void slice(lam_example *e)
{
	input(e, "x", 3 * extent(e, 270), 2);
	e->node.width /= 3;
	e->node.factor = (float)between(e, 0, 2);
}

static void weigh(lam_example *e)
{
	unary(e);
	weight(e, "weight", e->node.width, 0, 0);
}

static void gain(lam_example *e)
{
	unary(e);
	optional(e, "gain", 1);
}

static void attention(lam_example *e)
{
	lam_settings *s = &e->settings;
	e->call.tokens = between(e, 3, 6) + (e->large ? 130 : 0);
	s->head_size = between(e, 2, 5) + (e->large ? 4 : 0);
	s->kv_heads = between(e, 1, 2);
	s->heads = s->kv_heads * between(e, 1, 3);
	s->query_width = s->heads * s->head_size;
	s->key_width = s->kv_heads * s->head_size;
	s->window = e->seed % 3 ? between(e, 2, e->call.tokens - 1) : 0;
	s->attention_scale = real(e, 0.3, 0.9);
	input(e, "q", s->query_width, 1.5);
	input(e, "k", s->key_width, 1.5);
	input(e, "v", s->key_width, 1.5);
}

static void route(lam_example *e)
{
	lam_settings *s = &e->settings;
	s->experts = extent(e, 120);
	s->experts_used = between(e, 2, s->experts - 1);
	s->renormalizes = e->seed % 2;
	input(e, "logits", s->experts, 2);
}

static void experts(lam_example *e)
{
	lam_settings *s = &e->settings;
	size_t width = between(e, 3, 5) + (e->large ? 30 : 0);
	s->experts = s->experts_used = 3;
	s->expert_width = between(e, 2, 4) + (e->large ? 20 : 0);
	s->activation = e->seed % 3 ? LAM_SILU : LAM_GELU_TANH;
	input(e, "x", width, 2);
	float *shares = input(e, "router_weights", s->experts, 1);
	for (size_t t = 0; t < e->call.tokens; t++)
		shares[t * s->experts + between(e, 0, s->experts - 1)] = 0;
	if (e->seed % 2) {
		weight(e, "gate_up", s->experts, 2 * s->expert_width, width)->halved = true;
	} else {
		weight(e, "gate", s->experts, s->expert_width, width);
		weight(e, "up", s->experts, s->expert_width, width);
	}
	weight(e, "down", s->experts, width, s->expert_width);
}

const lam_checked_op lam_checked_ops[] = {
	{ "matmul", &lam_op_linear, matmul },
	{ "matmul_nt", &lam_op_linear, matmul_nt },
	{ "cmul", &lam_op_scale, unary },
	{ "softmax_rows", &lam_op_softmax, softmax_rows },
	{ "rope_tab", &lam_op_rope, rope_tab },
	{ "hadamard", &lam_op_hadamard, binary },
	{ "silu", &lam_op_activation, unary },
	{ "rmsnorm_rows", &lam_op_rms_norm, rmsnorm_rows },
	{ "softce_rows", &lam_op_cross_entropy, softce_rows },
	{ "mse", &lam_op_mse, mse },
	{ "layernorm_rows", &lam_op_layer_norm, layernorm_rows },
	{ "gelu", &lam_op_activation, gelu },
	{ "swiglu", &lam_op_activation, binary },
	{ "geglu", &lam_op_activation, geglu },
	{ "add", &lam_op_add, binary },
	{ "embedding", &lam_op_embed, embedding },
	{ "positions", &lam_op_positions, positions },
	{ "softcap", &lam_op_softcap, unary },
	{ "attention", &lam_op_attention, attention },
	{ "route", &lam_op_route, route },
	{ "experts", &lam_op_experts, experts },
	{ "weigh", &lam_op_weigh, weigh },
	{ "gain", &lam_op_gain, gain },
	{ "copy", &lam_op_copy, unary },
	{ "slice", &lam_op_slice, slice },
	{ "unpair", &lam_op_unpair, heads },
	{ 0 },
};

void lam_example_make(lam_example *e, const lam_checked_op *op, uint64_t seed)
{
	*e = (lam_example){ .seed = seed, .large = seed % 10 == seed / 10 % 2 + 4 };
	e->node = (lam_node){ op->name, .op = op->op, .settings = &e->settings,
			      .weights = e->weights };
	e->node.factor = real(e, 1.2, 3);
	e->settings.epsilon = seed % 4 ? 1e-6f : 0.1f;
	e->call.tokens = between(e, 3, 5) + (e->large ? 14 : 0);
	op->shape(e);
	e->call.out = lam_arena_alloc(&e->arena, e->call.tokens * e->node.width, sizeof(float));
}
