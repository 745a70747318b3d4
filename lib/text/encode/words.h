/* words.h: normalized text without markers, split into words and those into tokens. */
#pragma once

#include "text/encoder.h"

typedef struct lam_splitter lam_splitter;

/* The vocabulary must have its index. */
lam_splitter *lam_splitter_open(const lam_vocab *vocab, lam_err *err);
void lam_splitter_close(lam_splitter *splitter); /* takes NULL */

/* Adds the text's tokens to `out`. A byte that is not UTF-8 is a word of its own. */
bool lam_split_words(lam_splitter *splitter, lam_str text, lam_tokens *out, lam_err *err);
