/* drafts.h: guesses at the next tokens, copied from the text so far.
 *
 * Where the end of the text has occurred before, what followed it then is the guess. Every token
 * that is drawn tests the guess that was made for it, sent or not, so the drafter learns at no cost
 * how far to trust a match of each length. It sends only as many drafts as are likely to pay for
 * their cost. None of this can change which tokens are drawn. */
#pragma once

#include <stdint.h>

#include "text/pass_cost.h"

enum { LAM_MAX_DRAFTS = 23 };

typedef struct lam_drafter lam_drafter;

lam_drafter *lam_drafter_open(void);
void lam_drafter_close(lam_drafter *drafter); /* takes NULL */

/* Indexes a prompt: a text whose first `unchanged` tokens the drafter has seen. */
void lam_drafter_read(lam_drafter *drafter, const int32_t *text, size_t count, size_t unchanged);

/* Takes in the text's last token, which was just drawn. */
void lam_drafter_learn(lam_drafter *drafter, const int32_t *text, size_t count);

/* Writes up to `room` drafts after the text's end, and returns how many to send. */
size_t lam_drafter_guess(const lam_drafter *drafter, const lam_pass_cost *cost, int32_t *text,
			 size_t count, size_t room);
