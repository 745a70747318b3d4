/* run.h: a span of ops run again, with mistakes made on purpose or with an engine's rounding. */
#pragma once

#include "compare/replay/values.h"

/* One node on its way through. A mistake changes these copies, and the model's own op does the
 * rest. Rows are indexed from 0, and those from `from` up to `to` are computed. */
typedef struct {
	lam_node node; /* first, so that an op that stands in for the model's finds the rest */
	lam_settings settings;
	lam_weight weights[2];
	lam_replay *replay;
	const lam_node *original;
	const float *in[LAM_MAX_INPUTS];
	float *out;
	size_t from, to;
	const int32_t *ids;
	long *offsets; /* if set, added to each row's position */
	/* What an op that stands in is to do. */
	int variant;
	double parameter;
	lam_arena scratch;
} lam_run;

typedef struct lam_mistake lam_mistake;

/* Engines often have one kernel for a prompt and another for decoding. */
typedef enum { LAM_ALL_STEPS, LAM_FIRST_STEP, LAM_LATER_STEPS } lam_steps;

/* A mistake, made in one place with one value. */
typedef struct {
	const lam_mistake *mistake;
	const lam_node *node;
	bool everywhere; /* also in the span's other nodes like it */
	lam_steps steps;
	double value;	    /* its parameter, */
	double own;	    /* and the model's */
	const float *table; /* for those with a value for each channel, pair, head or row */
	const char *text;   /* with {} for `value`, and a second {} for `own` */
} lam_edit;

enum { LAM_MAX_EDITS = 2 };

typedef struct {
	lam_edit edits[LAM_MAX_EDITS];
	size_t count;
} lam_theory;

typedef enum {
	LAM_UNROUNDED,
	LAM_JITTER,	   /* every value is off at random, by LAM_JITTER_SIZE of itself */
	LAM_JITTER_BLOCKS, /* and quantized products' inputs by a step of their 8-bit blocks */
	LAM_ROUND_F16,	   /* these three round the inputs of products, attention and activations */
	LAM_ROUND_BF16,
	LAM_ROUND_BLOCKS,
} lam_rounding;

#define LAM_JITTER_SIZE 1e-3

bool lam_edit_reaches(const lam_edit *edit, const lam_node *node);

void lam_run_plain(lam_replay *r, const lam_node *node, const float *const in[], size_t from,
		   float *out);

/* The span's result up to row `to`. It lasts until the next call. */
const float *lam_run_theory(lam_replay *r, const lam_node_span *span, const lam_theory *theory,
			    size_t to);
const float *lam_run_rounded(lam_replay *r, const lam_node_span *span, lam_rounding how,
			     uint64_t seed);

/* For mistakes: a copy of an input or of a weight vector that may be changed; and offsets, at
 * first all zero. */
float *lam_run_input(lam_run *run, int index);
float *lam_run_vector(lam_run *run, int index);
long *lam_run_offsets(lam_run *run);

static inline size_t lam_run_row(const lam_run *run, const lam_call *call)
{
	return (size_t)(call->out - run->out) / run->node.width;
}

/* The type of the matrices that a node multiplies by or looks rows up in, or NULL. */
const lam_type *lam_matrix_type(const lam_node *node);

/* Rounds, or jitters, the rows of a node's input or result in place. */
void lam_round_rows(float *x, size_t rows, size_t width, lam_rounding how, size_t block,
		    uint64_t *seed);

/* Stands in for RoPE where positions are moved, or angles rounded as `variant` says. */
extern const lam_op lam_op_loose_rope;

/* Of an input's rows as they now are: an earlier mistake may have regrouped keys and values. */
size_t lam_run_width(const lam_run *run, int index);
