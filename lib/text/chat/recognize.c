/* recognize.c: what can be told from a Jinja template without running it. */
#include "text/chat/family.h"

const lam_chat_family *lam_chat_family_named(const char *name, lam_err *err)
{
	lam_buffer names = { 0 };
	const lam_chat_family *family = lam_chat_families;
	for (; family->name && strcasecmp(family->name, name) != 0; family++) {
		lam_buffer_add(&names, lam_str_of(" "));
		lam_buffer_add(&names, lam_str_of(family->name));
	}
	if (!family->name)
		lam_err_set(err, "there is no template named \"%.80s\"; there are:%.*s", name,
			    (int)names.size, names.data);
	free(names.data);
	return family->name ? family : NULL;
}

/* Takes one character off the front, as Jinja reads it within a string. */
static char take_character(lam_str *s)
{
	if (lam_str_begins(*s, "\r\n"))
		*s = lam_str_from(*s, 1);
	bool escaped = s->size > 1 && s->data[0] == '\\' && strchr("n'\"\\", s->data[1]);
	char c = s->data[escaped];
	*s = lam_str_from(*s, 1 + escaped);
	return (char)(escaped && c == 'n' ? '\n' : c);
}

static bool holds(lam_str text, const char *part)
{
	return memmem(text.data, text.size, part, strlen(part));
}

static bool fits(const lam_chat_family *family, lam_str template)
{
	for (size_t i = 0; i < LAM_COUNT(family->signs) && family->signs[i]; i++) {
		bool lacks = family->signs[i][0] == '!';
		if (holds(template, family->signs[i] + lacks) == lacks)
			return false;
	}
	return family->signs[0];
}

/* A template that tells the model who it is, in a way that we cannot read, is not guessed at.
 * Qwen's text about tools begins with the same words, and is printed only with tools. */
static bool hides_default(const lam_chat_family *family, lam_str template)
{
	lam_buffer text = { 0 };
	bool hides = family->flags & LAM_CHAT_OWN_DEFAULT && holds(template, "You are ") &&
		     !lam_chat_own_default(family, template, &text) &&
		     !holds(template, "You are provided with function");
	free(text.data);
	return hides;
}

const lam_chat_family *lam_chat_family_of(lam_str template)
{
	lam_buffer plain = { 0 };
	for (lam_str rest = template; rest.size;) {
		char c = take_character(&rest);
		lam_buffer_add(&plain, (lam_str){ c == '"' ? "'" : &c, 1 });
	}
	const lam_chat_family *family = lam_chat_families;
	while (family->name &&
	       (!fits(family, lam_buffer_bytes(&plain)) || hides_default(family, template)))
		family++;
	free(plain.data);
	return family->name ? family : NULL;
}

/* Reads up to the closing quote, and leaves that. */
static lam_str take_string(lam_str *s, char quote, lam_buffer *out)
{
	out->size = 0;
	while (s->size && s->data[0] != quote)
		lam_buffer_add(out, (lam_str){ &(char){ take_character(s) }, 1 });
	return lam_buffer_bytes(out);
}

bool lam_chat_own_default(const lam_chat_family *family, lam_str template, lam_buffer *text)
{
	lam_str after = lam_str_of(family->turns[LAM_SYSTEM]), before = lam_str_cut(&after, "{}");
	for (lam_str rest = template; rest.size;) {
		char quote = take_character(&rest);
		if ((quote != '\'' && quote != '"') || !lam_str_begins(rest, "<"))
			continue;
		lam_str turn = take_string(&rest, quote, text);
		if (turn.size < before.size + after.size ||
		    !lam_str_equal(lam_str_part(turn, 0, before.size), before) ||
		    !lam_str_equal(lam_str_from(turn, turn.size - after.size), after))
			continue;
		text->size -= before.size + after.size;
		memmove(text->data, text->data + before.size, text->size);
		return true;
	}
	return false;
}
