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

/* Returns room for `more` ids at the end. The caller adds what it wrote there to `count`. */
static inline int32_t *lam_tokens_room(lam_tokens *tokens, size_t more)
{
	if (more > tokens->capacity - tokens->count)
		tokens->ids = lam_grow(tokens->ids, &tokens->capacity, tokens->count + more,
				       sizeof *tokens->ids);
	return tokens->ids + tokens->count;
}

static inline void lam_tokens_add(lam_tokens *tokens, int32_t id)
{
	*lam_tokens_room(tokens, 1) = id;
	tokens->count++;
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
