/* encoder.h: text to tokens.
 *
 * The steps are those of Hugging Face's `tokenizers`: find the markers, normalize what lies between
 * them, split that into words, and merge each word's characters into tokens. */
#pragma once

#include "text/vocab.h"

enum { LAM_MAX_TEXT = 1 << 30 }; /* bytes */

/* A zeroed list is empty; free `ids` when done. */
typedef struct {
	int32_t *ids;
	size_t count, capacity;
} lam_tokens;

static inline void lam_tokens_add(lam_tokens *tokens, int32_t id)
{
	if (tokens->count == tokens->capacity)
		tokens->ids =
			lam_grow(tokens->ids, &tokens->capacity, tokens->count + 1, sizeof id);
	tokens->ids[tokens->count++] = id;
}

typedef struct {
	size_t start, end;
} lam_span;

/* Any bytes. A control token's marker counts as that token only if it lies within one trusted span,
 * and is plain text elsewhere. The spans are in order. */
typedef struct {
	lam_str bytes;
	const lam_span *trusted;
	size_t trusted_count;
} lam_text;

typedef struct lam_encoder lam_encoder;

/* Some vocabularies make plain added tokens of a chat's markers, so any <marker> or [marker] that
 * occurs in `reserved` is treated as a control token. The vocabulary must outlive the result. */
lam_encoder *lam_encoder_open(lam_vocab *vocab, const char *reserved, lam_err *err);
void lam_encoder_close(lam_encoder *encoder); /* takes NULL */

/* Adds the text's tokens to `out`, without a BOS or an EOS. */
bool lam_encode(lam_encoder *encoder, const lam_text *text, lam_tokens *out, lam_err *err);
