/* budget.h: keeps a stage within a bound on the memory of its whole process.
 *
 * While everything fits, weights are simply mapped. Otherwise, before each step, what the step
 * itself needs is set aside; the rest goes first to the matrices that every token reads
 * (residence.h), and then to slots for experts (experts/store.h). So the slots shrink as the
 * sequence grows, and a prompt borrows from them to go through each layer only once. */
#pragma once

#include "model/mixture.h"
#include "model/residence.h"

#define LAM_NO_BOUND UINT64_MAX

typedef struct {
	uint64_t own, shared; /* bytes, for this stage and for all the model's */
	int policy;	      /* a lam_policy_id */
	int64_t io_threads;
	int64_t guesses;   /* the most experts to prefetch for a layer */
	double preference; /* as in lam_call */
} lam_budget_options;

typedef struct {
	lam_budget_options options;
	bool cached; /* the layer cache is in use */

	lam_stage *stage;
	double share; /* of the model's weights */
	size_t bound;
	size_t base, peak;     /* what the process takes apart from all below, and has ever taken */
	size_t mapped;	       /* what the weights take, if they are simply mapped */
	size_t passed;	       /* the bytes of a token that pass between stages */
	lam_store_shape shape; /* with no buffer_size if there are no experts */
	size_t expert_count;
	lam_residence residence;

	bool streams;	/* not everything fits */
	lam_step sizes; /* what the stage's buffers have room for */
} lam_budget;

static inline bool lam_budget_is_given(const lam_budget_options *options)
{
	return options->own != LAM_NO_BOUND || options->shared != LAM_NO_BOUND;
}

/* Takes the first two fields, and a stage that has started. Without a bound in them, the stage gets
 * its share of the memory that is free, and is never refused. */
void lam_budget_start(lam_budget *budget, lam_stage *stage);
void lam_budget_stop(lam_budget *budget);

/* Fails, naming the least bound that would do, if one that was given has no room for a step. */
bool lam_budget_check(const lam_budget *budget, lam_step step, lam_err *err);

/* How many tokens of a line to take at once: `usual` if all fits, and otherwise up to `most`. It
 * fails if the line cannot be run at all. */
bool lam_budget_batch(const lam_budget *budget, const lam_step *line, size_t usual, size_t most,
		      size_t *tokens, lam_err *err);

/* Makes room for a step, before lam_stage_prepare. */
bool lam_budget_fit(lam_budget *budget, const lam_step *step, lam_err *err);

/* What --stats says of it: a line or two, or none if everything fitted. */
void lam_budget_report(const lam_budget *budget,
		       LAM_PRINTF(1) void (*say)(const char *format, ...));
