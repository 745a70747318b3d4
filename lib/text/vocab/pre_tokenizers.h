/* pre_tokenizers.h: a GGUF does not hold its pre-tokenizer, only a name for it. Each is a row. */
#pragma once

#include "text/vocab/tables.h"

typedef struct {
	const char *names[8];
	uint32_t rules;
	const char *patterns[LAM_MAX_SPLITS];
} lam_pre_tokenizer;

/* Returns NULL if there is none. */
const lam_pre_tokenizer *lam_pre_tokenizer_named(lam_str name);

/* Whether some row has it. Those patterns go over each byte a few times at most. */
bool lam_pattern_is_known(const char *pattern);
