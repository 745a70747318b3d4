/* generator.h: the loop that reads logits, draws tokens and feeds them back to the model.
 *
 * Drafts go along with each token that is fed. Their rows are drawn from in turn, like any others,
 * for as long as each draw equals the next draft. So speculation cannot change an answer. */
#pragma once

#include <signal.h>

#include "text/answer.h"
#include "text/ids.h"
#include "text/sampling.h"

typedef struct {
	lam_sampling sampling;
	int64_t limit; /* of tokens in an answer; negative for none */
	bool ignores_end, never_drafts;
	/* Where the next step goes. Without it, at -1, every step of the stream gets a draw. */
	int feed;
	volatile sig_atomic_t *interrupted; /* a signal handler may set it, to end one answer */
} lam_generation;

typedef enum {
	LAM_GOES_ON,
	LAM_STOP_END,
	LAM_STOP_TEXT,
	LAM_STOP_LENGTH,
	LAM_STOP_CONTEXT,
	LAM_STOP_INTERRUPT,
} lam_stop;

typedef struct {
	lam_stop stop;
	size_t prompt_tokens; /* 0 if no logits came at all */
	size_t tokens;	      /* drawn, apart from one that ends the text */
	size_t passes, drafted, accepted;
	double first_seconds, later_seconds; /* until the first draw, and from then on */
} lam_outcome;

typedef struct lam_generator lam_generator;

/* It reads logits on standard input. The source, the vocabulary and `how` must outlive it. */
lam_generator *lam_generator_open(const lam_source *source, const lam_vocab *vocab,
				  const lam_generation *how, lam_err *err);
void lam_generator_close(lam_generator *generator); /* takes NULL */

/* Feeds a whole prompt, less the start that it shares with what the model holds. */
bool lam_generator_ask(lam_generator *generator, const lam_ids_line *prompt, lam_err *err);

bool lam_generator_answer(lam_generator *generator, lam_answer *answer, lam_outcome *outcome,
			  lam_err *err);

/* Reads on to the stream's end mark. Close the feed first. */
bool lam_generator_drain(lam_generator *generator, lam_err *err);
