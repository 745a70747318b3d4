/* pattern.h: a pre-tokenizer's regular expression, written for Oniguruma and run by PCRE2. */
#pragma once

#include "text/encoder.h"

typedef struct lam_pattern lam_pattern;

lam_pattern *lam_pattern_compile(const char *source, lam_err *err);
void lam_pattern_free(lam_pattern *pattern); /* takes NULL */

/* Finds the first match from `at` on that is not empty, in valid UTF-8. Where there is none, *found
 * is the empty span at the text's end. */
bool lam_pattern_find(lam_pattern *pattern, lam_str text, size_t at, lam_span *found, lam_err *err);
