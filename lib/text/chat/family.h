/* family.h: what the chat templates of one family of models print. */
#pragma once

#include "base/buffer.h"
#include "text/chat.h"

enum {
	/* White space is dropped from both ends of a role's texts. */
	LAM_CHAT_TRIMS_SYSTEM = 1 << LAM_SYSTEM,
	LAM_CHAT_TRIMS_USER = 1 << LAM_USER,
	LAM_CHAT_TRIMS_ASSISTANT = 1 << LAM_ASSISTANT,
	LAM_CHAT_TRIMS = LAM_CHAT_TRIMS_SYSTEM | LAM_CHAT_TRIMS_USER | LAM_CHAT_TRIMS_ASSISTANT,

	/* After any system message, the user and the assistant must take turns. */
	LAM_CHAT_ALTERNATES = 1 << 3,
	LAM_CHAT_SINGLE_REPLIES = 1 << 4, /* only the assistant may not speak twice running */

	/* The system message has no turn of its own, and opens the text of one of the user's. */
	LAM_CHAT_SYSTEM_IN_FIRST = 1 << 5,
	LAM_CHAT_SYSTEM_IN_LAST = 1 << 6,
	LAM_CHAT_TRIMS_JOINED = 1 << 7, /* and the two are trimmed as one */

	/* The default system message is whatever the model's own template spells out. */
	LAM_CHAT_OWN_DEFAULT = 1 << 8,
};

/* In a form, {} is the message's text, {bos} and {eos} are the model's tokens, and anything else in
 * braces is today's date, as a format for strftime. */
typedef struct {
	const char *name;
	/* A template is of this family if it holds all of these, except that it must lack those
	 * that begin with "!". It is read with " as ' and with \n as a newline. */
	const char *signs[8];
	const char *begin;
	const char *turns[LAM_ROLES]; /* NULL for a role that the family lacks */
	const char *reply;
	unsigned flags;
	const char *default_system; /* stands in for a missing system message */
	const char *preamble;	    /* goes before the opening system message's text */
	/* Adds a past reply to `out`, less the reasoning in it. */
	void (*drop_thoughts)(lam_str reply, lam_buffer *out);
} lam_chat_family;

extern const lam_chat_family lam_chat_families[]; /* ends with a row without a name */

const lam_chat_family *lam_chat_family_named(const char *name, lam_err *err);

/* The first family whose signs a template has, or NULL. */
const lam_chat_family *lam_chat_family_of(lam_str template);

/* Finds a string in the template that is a whole system turn, and gives the text within it. */
bool lam_chat_own_default(const lam_chat_family *family, lam_str template, lam_buffer *text);
