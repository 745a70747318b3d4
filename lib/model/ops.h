/* ops.h: the ops that architectures are made of. Their code is in ops/. */
#pragma once

#include "kernels/compute.h"
#include "model/model.h"

/* What a node is applied to. Inputs and output have a row for each token. */
typedef struct {
	lam_compute *compute;
	size_t position, tokens;
	const int32_t *ids;
	const float *in[LAM_MAX_INPUTS];
	float *out;
	/* For attention: the keys and values of every position up to the last token's. Without it,
	 * in[1] and in[2] hold those, from position 0. */
	const lam_kv *kv;
	struct lam_store *store; /* for experts that are not read through their mapping */
	float preference;	 /* for those that it holds, as a share of the router's range */
} lam_call;

/* The gradient of a call's result, and those that its backward pass adds to. */
typedef struct {
	const float *out;
	float *in[LAM_MAX_INPUTS];
	float *const *weights; /* if wanted: for each that is there, one laid out like its tensor */
} lam_gradients;

static inline float *lam_weight_gradient(const lam_gradients *g, size_t index)
{
	return g->weights ? g->weights[index] : NULL;
}

struct lam_binder;

typedef struct lam_op {
	const char *name;
	/* Optional. Without it, a node has no weights and is as wide as its first input. */
	void (*bind)(struct lam_binder *b, lam_node *node);

	/* An op has one of these. A call to `row` has one token, comes from any thread, and with
	 * `in_place` may have its first input for its output. */
	void (*row)(const lam_node *node, const lam_call *call);
	bool (*batch)(const lam_node *node, const lam_call *call, lam_err *err);
	bool in_place;

	/* Takes a finished call, of one token for a row op, and otherwise from position 0. */
	void (*backward)(const lam_node *node, const lam_call *call, const lam_gradients *g);
} lam_op;

extern const lam_op lam_op_embed, /* factor * weight[id] */
	lam_op_positions,	  /* x + weight[position] */
	lam_op_copy,		  /* x */
	lam_op_slice,		  /* part `factor` of x, cut into parts of the node's width */
	lam_op_add,		  /* a + factor * b */
	lam_op_scale,		  /* factor * x */
	lam_op_weigh,		  /* x[i] * weight[i]; its row has the tensor's whole name */
	lam_op_gain,		  /* the same with one weight for all channels, or none */
	lam_op_softcap,		  /* factor * tanh(x / factor) */
	lam_op_activation,	  /* activation(x), times a second input if there is one */
	lam_op_rms_norm,	  /* on each run of as many channels as the weight has */
	lam_op_layer_norm,	  /* the same, with the mean taken off and a bias */
	lam_op_linear,		  /* weight x + bias */
	lam_op_unpair,		  /* in each head, the even channels and then the odd */
	lam_op_rope,		  /* turns channels i and i + half of each head */
	lam_op_attention; /* of queries, keys and values: causal, grouped, perhaps in a window */

/* Losses, one wide. */
extern const lam_op lam_op_cross_entropy, /* -log softmax(x)[id] */
	lam_op_mse;			  /* the mean of (a - b)^2 */

/* Applies one node, alone. It may be a changed copy of one of the model's. */
bool lam_node_run(const lam_node *node, const lam_call *call, lam_err *err);

/* Applies a row op to one of a call's tokens. */
void lam_node_run_row(const lam_node *node, const lam_call *call, size_t token);

/* Its backward pass, after a call with exact arithmetic whose inputs and result are still there. */
void lam_node_backward(const lam_node *node, const lam_call *call, const lam_gradients *g);

void lam_attention_backward(const lam_node *node, const lam_call *call, const lam_gradients *g);

/* A linear node as a product, for those who make several at once. */
lam_product lam_linear_product(const lam_node *node, const lam_call *call);

/* The form in which an attention node's keys and values are stored, without any pages yet. */
lam_kv lam_attention_store(const lam_node *node, bool exact);
