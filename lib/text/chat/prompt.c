/* prompt.c: a conversation laid out in its family's forms.
 *
 * The prompt is tokenized whole, as transformers does it, because a token may reach from a form
 * into a message. What came from the forms is trusted, and what came from messages is not. */
#include <time.h>

#include "text/chat/family.h"
#include "text/vocab/tables.h"

#define WAYS_ON                                                                                    \
	"name a family with --template NAME, or write the markers out for token-encode --special"

typedef struct {
	const lam_chat_family *family;
	const lam_vocab *vocab;
	struct tm today;
	lam_buffer text, spare;
	lam_span *trusted;
	size_t trusted_count, trusted_capacity;
} prompt;

static bool find_today(struct tm *today, lam_err *err)
{
	const char *pinned = getenv("SOURCE_DATE_EPOCH");
	if (!pinned || !*pinned)
		return localtime_r(&(time_t){ time(NULL) }, today) ||
		       lam_fail_errno(err, "the date");
	char *end;
	time_t seconds = strtoll(pinned, &end, 10);
	return (!*end && gmtime_r(&seconds, today)) ||
	       lam_fail(err, "SOURCE_DATE_EPOCH: \"%.80s\" is not a number of seconds", pinned);
}

static void add_trusted(prompt *p, lam_str text)
{
	if (!p->trusted_count || p->trusted[p->trusted_count - 1].end != p->text.size) {
		p->trusted = lam_grow(p->trusted, &p->trusted_capacity, p->trusted_count + 1,
				      sizeof(lam_span));
		p->trusted[p->trusted_count++].start = p->text.size;
	}
	lam_buffer_add(&p->text, text);
	p->trusted[p->trusted_count - 1].end = p->text.size;
}

static void add_date(prompt *p, lam_str format)
{
	char pattern[32], date[64];
	snprintf(pattern, sizeof pattern, "%.*s", (int)format.size, format.data);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" /* it comes from our own table */
	add_trusted(p, (lam_str){ date, strftime(date, sizeof date, pattern, &p->today) });
#pragma GCC diagnostic pop
}

/* Adds a form as far as its {}, and returns the rest. */
static const char *add_form(prompt *p, const char *form)
{
	lam_str rest = lam_str_of(form ? form : "");
	while (add_trusted(p, lam_str_cut(&rest, "{")), rest.data) {
		lam_str field = lam_str_cut(&rest, "}");
		if (!field.size)
			break;
		if (lam_str_is(field, "bos"))
			add_trusted(p, lam_vocab_spelling(p->vocab, p->vocab->rules.bos));
		else if (lam_str_is(field, "eos"))
			add_trusted(p, lam_vocab_spelling(p->vocab, p->vocab->rules.eos));
		else
			add_date(p, field);
	}
	return rest.data;
}

static void add_text(prompt *p, const lam_message *message, bool follows_system)
{
	lam_str text = message->text;
	if (message->role == LAM_ASSISTANT && p->family->drop_thoughts) {
		p->spare.size = 0;
		p->family->drop_thoughts(text, &p->spare);
		text = lam_buffer_bytes(&p->spare);
	}
	if (p->family->flags & 1u << message->role) {
		text = lam_str_trim_end(text);
		if (!follows_system || !(p->family->flags & LAM_CHAT_TRIMS_JOINED))
			text = lam_str_trim_start(text);
	}
	lam_buffer_add(&p->text, text);
}

/* The opening system message, or without one the family's default, if it has that. */
static void add_system(prompt *p, const lam_message *system)
{
	const lam_chat_family *family = p->family;
	bool own = !system && family->flags & LAM_CHAT_OWN_DEFAULT &&
		   lam_chat_own_default(family, p->vocab->chat_template, &p->spare);
	if (!system && !own && !family->default_system)
		return;
	const char *rest = add_form(p, family->turns[LAM_SYSTEM]);
	add_form(p, family->preamble);
	if (system)
		add_text(p, system, false);
	else if (own)
		add_trusted(p, lam_buffer_bytes(&p->spare));
	else
		add_form(p, family->default_system);
	add_form(p, rest);
}

static void add_conversation(prompt *p, const lam_chat *chat)
{
	const lam_chat_family *family = p->family;
	const lam_message *first = chat->messages, *last = first + chat->count - 1;
	const lam_message *system = first->role == LAM_SYSTEM ? first++ : NULL;
	const lam_message *host = family->flags & LAM_CHAT_SYSTEM_IN_FIRST  ? first
				  : family->flags & LAM_CHAT_SYSTEM_IN_LAST ? last
									    : NULL;
	add_form(p, family->begin);
	if (!host)
		add_system(p, system);
	for (const lam_message *message = first; message <= last; message++) {
		const char *rest = add_form(p, family->turns[message->role]);
		if (message == host)
			add_system(p, system);
		add_text(p, message, message == host && system);
		add_form(p, rest);
	}
	add_form(p, family->reply);
}

static bool check_order(const lam_chat_family *family, const lam_chat *chat, lam_err *err)
{
	if (!chat->count || chat->messages[chat->count - 1].role != LAM_USER)
		return lam_fail(err, "the conversation must end with a message from the user");
	size_t first = chat->messages[0].role == LAM_SYSTEM;
	if (first && !family->turns[LAM_SYSTEM])
		return lam_fail(err, "the template %s has no system message", family->name);
	for (size_t i = first; i < chat->count; i++) {
		lam_role role = chat->messages[i].role;
		bool again = i && role == LAM_ASSISTANT && chat->messages[i - 1].role == role;
		if (family->flags & LAM_CHAT_ALTERNATES
			    ? role != ((i - first) % 2 ? LAM_ASSISTANT : LAM_USER)
			    : again && family->flags & LAM_CHAT_SINGLE_REPLIES)
			return lam_fail(err,
					"message %zu: the template %s needs the user and the "
					"assistant to take turns",
					i + 1, family->name);
	}
	return true;
}

static const lam_chat_family *family_of(const lam_vocab *vocab, lam_err *err)
{
	const lam_chat_family *family = lam_chat_family_of(vocab->chat_template);
	if (!family)
		lam_err_set(err, "%s: %s: " WAYS_ON, vocab->source->path,
			    vocab->chat_template.size ? "its chat template is of no known family"
						      : "has no chat template");
	return family;
}

bool lam_chat_encode(const lam_chat *chat, lam_vocab *vocab, const char *family, lam_tokens *out,
		     lam_err *err)
{
	prompt p = { family ? lam_chat_family_named(family, err) : family_of(vocab, err), vocab };
	if (!p.family || !check_order(p.family, chat, err) || !find_today(&p.today, err))
		return false;
	add_conversation(&p, chat);

	char *reserved =
		lam_format("%s%s", p.family->turns[LAM_USER], p.family->turns[LAM_ASSISTANT]);
	lam_encoder *encoder = lam_encoder_open(vocab, reserved, err);
	lam_text text = { lam_buffer_bytes(&p.text), p.trusted, p.trusted_count };
	bool ok = encoder && lam_encode(encoder, &text, out, err);
	lam_encoder_close(encoder);
	free(reserved);
	free(p.text.data);
	free(p.spare.data);
	free(p.trusted);
	return ok;
}
