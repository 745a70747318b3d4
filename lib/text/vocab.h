/* vocab.h: a model's tokens: what each one spells, and which ones begin and end a text.
 *
 * This is all that decoding and sampling need, and it opens in a millisecond or two. The tables
 * that turn text into tokens cost more, and are built by encoder.h. */
#pragma once

#include "formats/source.h"

enum { LAM_NO_TOKEN = -1 };

typedef struct lam_vocab lam_vocab;

/* Reads GGUF metadata, a tokenizer.json or a packed image. The source must outlive the result. */
lam_vocab *lam_vocab_open(lam_source *source, lam_err *err);
void lam_vocab_close(lam_vocab *vocab); /* takes NULL */

/* A model's logits may be wider than this. The functions below take any id, and treat one that is
 * out of range as a token that spells nothing. */
size_t lam_vocab_size(const lam_vocab *vocab);

/* The bytes that a token adds to a text, which may be part of a character. A control token adds
 * none. They last as long as the vocabulary. */
lam_str lam_vocab_text(const lam_vocab *vocab, int32_t id);

/* The same, except that a control token gives its marker, such as <|im_end|>. */
lam_str lam_vocab_spelling(const lam_vocab *vocab, int32_t id);

bool lam_vocab_is_control(const lam_vocab *vocab, int32_t id);

/* Whether a model that writes this token has ended its text or its turn. */
bool lam_vocab_ends_text(const lam_vocab *vocab, int32_t id);

/* The tokens that go before and after every text, or LAM_NO_TOKEN if the model wants none. */
int32_t lam_vocab_bos(const lam_vocab *vocab);
int32_t lam_vocab_eos(const lam_vocab *vocab);

/* The companion file in which a packed model keeps its tokenizer, ready to map. */
#define LAM_VOCAB_COMPANION "vocabulary.bin"

/* Returns that file's bytes, with the encoder's tables and the chat template in them. They last as
 * long as the vocabulary, and are used in place if they are stored at a multiple of 8 bytes. */
bool lam_vocab_image(lam_vocab *vocab, lam_str *image, lam_err *err);
