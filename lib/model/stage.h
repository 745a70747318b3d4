/* stage.h: some layers of a model, with the keys and values that they remember. */
#pragma once

#include "model/plan.h"

/* Tokens that go through the layers together. */
typedef struct {
	size_t position, tokens; /* the position is at most the stage's length, and may rewind it */
	const int32_t *ids;
	size_t drafts;	/* how many of the last ids are drafts */
	bool continues; /* the line of ids goes on in the next step */
	size_t wanted;	/* how many of the last tokens get logits */
} lam_step;

/* Someone who sees results, with a row for every token, as they are made. */
typedef struct {
	bool (*wants)(void *context, const lam_node *node);
	bool (*see)(void *context, const lam_node *node, const lam_step *step, const float *rows,
		    lam_err *err);
	void *context;
} lam_watcher;

typedef struct {
	lam_model *model;
	lam_compute *compute;
	int first, end; /* layers; the stage that has the last also has the head */
	lam_watcher watcher;
	bool embedded; /* even layer 0's input is given to it */
	bool by_layer; /* lam_stage_run_layers may stop between any two of its layers */

	/* A budget (budget.h) sets these when not everything fits. */
	struct lam_store *store;
	size_t guesses;	  /* how many of the next layer's experts to foresee */
	float preference; /* as in lam_call */

	lam_plan plan;
	lam_pages *slots;
	lam_kv *stores; /* their pages interleave in `memory`, which only ever grows */
	lam_pages memory;
	size_t page_size; /* of all stores together */
	int32_t *ids;	  /* the sequence so far */
	size_t length, capacity;
	lam_arena arena;
} lam_stage;

/* Takes the fields before the plan. From the watcher on they may be zero. */
void lam_stage_start(lam_stage *stage);
void lam_stage_stop(lam_stage *stage);

/* Unmaps the weights on every thread. Left to exit, that takes as long as computing a token. */
void lam_stage_unmap(const lam_stage *stage);

/* Makes room for a step, and adds its ids to the sequence. The results of earlier layers that this
 * stage reads are then to be put in place, through lam_stage_rows, before lam_stage_run. */
void lam_stage_prepare(lam_stage *stage, const lam_step *step);

/* Gives back the memory for results and scratch space. The next step takes what it needs. */
void lam_stage_trim(lam_stage *stage);

/* Fails, naming the layer, if a hidden state or the logits are not finite. */
bool lam_stage_run(lam_stage *stage, const lam_step *step, lam_err *err);

/* The same for some of its layers, given the results of earlier ones that they read. */
bool lam_stage_run_layers(lam_stage *stage, const lam_step *step, int first, int end, lam_err *err);

/* Where the last `count` rows of a node's result lie. After lam_stage_run only the logits, and the
 * results that later stages read, are still there. */
float *lam_stage_rows(const lam_stage *stage, const lam_node *node, const lam_step *step,
		      size_t count);

/* For how many of a step's tokens a node is computed. */
size_t lam_stage_row_count(const lam_stage *stage, const lam_node *node, const lam_step *step);

static inline bool lam_stage_has_head(const lam_stage *stage)
{
	return stage->end == stage->model->layers;
}
