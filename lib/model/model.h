/* model.h: a model as one flat list of ops, in the order of execution.
 *
 * An architecture's tables (architecture.h) are laid out once for each layer, and bound to settings
 * and weights. Running, dumping, replaying one op and the backward pass all walk the result. */
#pragma once

#include "model/settings.h"

enum { LAM_MAX_INPUTS = 3 };

/* A tensor that an op expects. */
typedef struct {
	const char *name; /* in this container */
	const char *role; /* in a GGUF */
	int rank;
	size_t shape[3]; /* a matrix has a row for each output */
	bool optional;
	bool transposed;	  /* the container has a row for each input */
	bool borrowed;		  /* it is another op's too: a tied head */
	bool halved;		  /* each matrix is used as its upper and its lower half */
	bool sparse;		  /* a large table, of which a run reads only a few rows */
	float offset;		  /* what loading adds to each value of a vector */
	const lam_tensor *tensor; /* NULL if there is none */

	/* By its rank, lam_model_load sets one of these. */
	const float *vector;
	lam_matrix matrix; /* for rank 3, the first; the others follow it */
	bool passing;	   /* it is to be unmapped after each use */
} lam_weight;

typedef struct lam_node {
	const char *label;
	int layer;   /* the embedding counts as 0, and the head as LAM_HEAD_LAYER */
	bool dumped; /* its label is one of a dump's; otherwise it is a step on the way to one */
	const struct lam_op *op;
	const struct lam_node *inputs[LAM_MAX_INPUTS]; /* earlier nodes, up to a NULL */
	size_t width;				       /* of each token's row of the result */

	const lam_settings *settings;
	float factor;	     /* the constant of an op that scales, else 1 */
	lam_weight *weights; /* for most ops, the weight and then the bias */
	size_t weight_count;
} lam_node;

typedef struct {
	lam_source *source;
	const struct lam_architecture *architecture;
	const lam_settings *settings; /* one for each layer */
	int layers;
	lam_node *nodes; /* the last is the logits */
	size_t count;
	bool *idle;   /* for each tensor: it may be there, though no op reads it */
	bool sparing; /* loading is to leave nothing mapped */
	lam_arena arena;
} lam_model;

/* Opens a model that we can run, touching none of its weights yet. */
lam_model *lam_model_open(const char *path, lam_err *err);
void lam_model_close(lam_model *model); /* takes NULL */

/* The two halves of lam_model_open. The first reads the settings and lays out the ops, whether or
 * not their weights are there; the model takes the source over only if it succeeds. The second
 * adds a line for each tensor that is missing, misshapen, of a type that we lack, or left over. */
lam_model *lam_model_describe(lam_source *source, lam_err *err);
void lam_model_check(const lam_model *model, lam_lines *faults);

/* Fails with the first of those lines. */
bool lam_model_runs(const lam_model *model, lam_err *err);

/* Whether a weight's tensor is there if it must be, and has its shape. `err` names no file. */
bool lam_weight_fits(const lam_weight *weight, lam_err *err);

/* A walk over the weights that have a tensor. `node` is the one whose weight came last. */
typedef struct {
	const lam_node *node, *end;
	size_t next;
} lam_weight_walk;

static inline lam_weight_walk lam_weights_of(const lam_model *model, size_t first, size_t end)
{
	return (lam_weight_walk){ model->nodes + first, model->nodes + end };
}

lam_weight *lam_next_weight(lam_weight_walk *walk); /* or NULL */

/* The bytes of some nodes' weights, apart from vectors and tables to look rows up in. */
size_t lam_weights_size(const lam_model *model, size_t first, size_t end);

/* Makes the nodes from `first` up to `end` ready to run. */
void lam_model_load(lam_model *model, size_t first, size_t end);

/* Decodes one row of a matrix, from any thread. */
void lam_weight_read_row(const lam_weight *weight, size_t row, float *out);

/* Unmaps a node's passing weights. */
void lam_node_let_go(const lam_node *node);

/* The index of a layer's first node. Layer 0 begins with the embedding; `layers` gives the head. */
size_t lam_model_layer_start(const lam_model *model, int layer);

/* A layer's last node with this label, or NULL. */
const lam_node *lam_model_find(const lam_model *model, int layer, const char *label);

/* A label may take several ops, as q does if a GGUF has permuted it. It ranks by
 * the first: this. */
const lam_node *lam_node_origin(const lam_node *node);

static inline size_t lam_node_index(const lam_model *model, const lam_node *node)
{
	return (size_t)(node - model->nodes);
}
