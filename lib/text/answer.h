/* answer.h: prints an answer's ids as they are drawn, up to the first stop text.
 *
 * A token that may begin a stop text is held back until that is settled. Where a stop text begins
 * inside a token, shorter tokens that spell the part before it are printed in that token's place.
 * So the ids alone decode to the exact answer, and token-decode need know nothing of stops. */
#pragma once

#include "base/cli.h"
#include "text/decoder.h"

/* Set the first three, and leave the rest zero. */
typedef struct {
	int fd;
	lam_words stops; /* none is empty */
	lam_decoder decoder;

	bool stopped;	 /* at a stop text */
	lam_buffer text; /* of the ids printed so far */

	int32_t *held;
	size_t held_count, held_capacity;
	lam_buffer held_text;
	size_t settled; /* how many of the held tokens no stop text can touch */
} lam_answer;

void lam_answer_add(lam_answer *answer, int32_t id);

/* Prints what is settled as one line. At the answer's end, that is everything. */
bool lam_answer_print(lam_answer *answer, bool ended, lam_err *err);

void lam_answer_free(lam_answer *answer);
