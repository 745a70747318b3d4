/* values.h: every node's rows: the engine's where the dump has them, and otherwise ours. */
#pragma once

#include "compare/replay.h"
#include "model/ops.h"

/* Whether a row can be judged, or read by the next op. */
typedef enum {
	LAM_ROW_SOUND,
	LAM_ROW_TIED,	/* a router nearly chose otherwise, so the engine may have */
	LAM_ROW_ABSENT, /* it rests on a row that is missing or not finite */
} lam_row_state;

typedef struct {
	lam_series series; /* empty unless the dump has this node */
	float *got, *want; /* the engine's rows and ours, once they are needed */
	float *finite;	   /* `got` with zeros for rows that are not finite, if there are any */
	float *trial;	   /* ours, with a mistake or with rounding */
	uint8_t *got_states, *want_states;
	size_t from; /* `want` holds the rows from here on */
	bool changed;
} lam_slot;

/* What an engine may do in a layer without being wrong. */
typedef struct {
	bool interleaved; /* queries and keys are in GGUF's order */
	long shift;	  /* RoPE counts positions from here */
} lam_convention;

typedef struct {
	lam_model *model;
	lam_trace *trace;
	lam_report *report;
	lam_compute compute;

	/* The rows are those of the dump's steps, one after another. */
	size_t rows;
	size_t *positions, *steps; /* a step is its first position */
	int32_t *ids;		   /* or -1 */
	size_t reach;		   /* how many rows attention can be replayed for */
	size_t decode;		   /* the first row of the second step, or `rows` */

	lam_slot *slots;	     /* one for each node */
	lam_convention *conventions; /* for each layer, and the head */
	lam_arena arena;
	lam_err *err;
	bool failed; /* a read did; the rest runs on zeros, and is discarded */
} lam_replay;

/* The ops from the nearest checkpoints to one node, which is the last. */
typedef struct {
	const lam_node **nodes;
	size_t count;
	size_t from; /* the first row that matters */
} lam_node_span;

static inline lam_slot *lam_slot_of(const lam_replay *r, const lam_node *node)
{
	return &r->slots[lam_node_index(r->model, node)];
}

static inline lam_convention *lam_convention_of(const lam_replay *r, int layer)
{
	return &r->conventions[LAM_MIN(layer, r->model->layers)];
}

static inline const lam_node *lam_span_end(const lam_node_span *span)
{
	return span->nodes[span->count - 1];
}

lam_node_span lam_span_of(lam_replay *r, const lam_node *node);
bool lam_span_has(const lam_node_span *span, const lam_op *op);

/* The row at a position, or `rows`. */
size_t lam_row_at(const lam_replay *r, size_t position);

/* These load or compute what they return, which lasts until its layer is forgotten. lam_value is
 * what later ops read: the engine's rows if there are any. */
const float *lam_got(lam_replay *r, const lam_node *node);
const float *lam_want(lam_replay *r, const lam_node *node, size_t from);
const float *lam_value(lam_replay *r, const lam_node *node, size_t from);

/* Frees the rows of all layers but one, or with -1 of all. */
void lam_forget(lam_replay *r, int keep);

/* Sets out the rows, and finds each node's checkpoints. Those of the wrong shape go to `misfit`. */
void lam_replay_lay_out(lam_replay *r, void (*misfit)(lam_replay *r, const lam_node *node,
						      const lam_checkpoint *checkpoint));

/* The label under which a node's result first shows, even if the node has none of its own. */
const char *lam_shown_label(const lam_replay *r, const lam_node *node);
