/* from_json.h: the parts of reading a Hugging Face folder's tokenizer. */
#pragma once

#include "formats/json.h"
#include "text/vocab/tables.h"

#define LAM_TOKENIZER_JSON "tokenizer.json"

/* Reads the file's tokens, finds its merges, and returns everything else. */
json_t *lam_vocab_parse_json(lam_vocab *vocab, lam_str json, lam_err *err);

/* Makes a normal token, with a copy of the spelling. */
bool lam_vocab_put(lam_vocab *vocab, size_t id, lam_str spelling, lam_err *err);

/* Reads tokenizer.json's normalizer, pre-tokenizer, post-processor and model settings. */
bool lam_vocab_read_rules(lam_vocab *vocab, const json_t *root, lam_err *err);

static inline bool lam_vocab_switch(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static inline int32_t lam_vocab_id_of(const lam_vocab *vocab, const json_t *number)
{
	double id = json_is_number(number) ? json_number_value(number) : -1;
	return id >= 0 && id < (double)vocab->count ? (int32_t)id : LAM_NO_TOKEN;
}
