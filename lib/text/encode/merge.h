/* merge.h: byte-pair encoding of one word. */
#pragma once

#include "text/encoder.h"

typedef struct lam_merger lam_merger;

/* The vocabulary must have its index. */
lam_merger *lam_merger_open(const lam_vocab *vocab);
void lam_merger_close(lam_merger *merger); /* takes NULL */

/* Adds the word's tokens to `out`. The word is plain text, with spaces as spaces. */
void lam_merge_word(lam_merger *merger, lam_str word, lam_tokens *out);
