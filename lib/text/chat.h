/* chat.h: a conversation, put into the form that a model was trained on.
 *
 * A model's chat template is a Jinja program. We run none: it only tells us the model's family, and
 * a family is a row of markers in chat/families.c. */
#pragma once

#include "text/encoder.h"

typedef enum { LAM_SYSTEM, LAM_USER, LAM_ASSISTANT, LAM_ROLES } lam_role;

typedef struct {
	lam_role role;
	lam_str text;
} lam_message;

/* A zeroed one is empty. It keeps copies of the texts. */
typedef struct {
	lam_message *messages;
	size_t count, capacity;
	lam_arena texts;
} lam_chat;

void lam_chat_add(lam_chat *chat, lam_role role, lam_str text);
void lam_chat_free(lam_chat *chat);

/* Adds the messages of a JSON list, or of an object's "messages". Their opening system message is
 * left out if the chat has begun already. `name` is for errors. */
bool lam_chat_parse(lam_chat *chat, lam_str json, const char *name, lam_err *err);

/* Adds the tokens of the whole conversation, and of the opening of the assistant's reply. `family`
 * is a name, or NULL to go by the model's template. No message's text becomes a control token. */
bool lam_chat_encode(const lam_chat *chat, lam_vocab *vocab, const char *family, lam_tokens *out,
		     lam_err *err);
