/* token-encode: text, or a conversation, to one line of ids. */
#include <unistd.h>

#include "base/buffer.h"
#include "base/cli.h"
#include "formats/json.h"
#include "text/chat.h"
#include "text/ids.h"

/* A pipe's length shows only once it has been held, so its limit is lower. */
enum { MAX_PIPED = 128 << 20, PIECE = 1 << 16 };

typedef struct {
	bool no_bos, special, chat, user;
	const char *system, *template, *append;
} options;

/* Into memory, since a prompt is private, and must not depend on a disk that has room. */
static bool add_input(int fd, const char *name, size_t limit, lam_buffer *text, lam_err *err)
{
	struct stat s = { 0 };
	bool piped = fstat(fd, &s) || !S_ISREG(s.st_mode), fits = (size_t)s.st_size <= limit;
	char piece[PIECE];
	limit = piped ? LAM_MIN(limit, (size_t)MAX_PIPED) : limit;
	for (size_t got = PIECE, size = 0; got == PIECE && fits;) {
		if (!lam_read(fd, name, piece, PIECE, &got, err))
			return false;
		if ((fits = (size += got) <= limit))
			lam_buffer_add(text, (lam_str){ piece, got });
	}
	return fits || lam_fail(err, "%s: more than %zu MiB of text%s", name, limit >> 20,
				piped ? " through a pipe" : "");
}

static bool add_file(const char *path, size_t limit, lam_buffer *text, lam_err *err)
{
	const char *name;
	int fd = lam_open_input(path, &name, err);
	if (fd < 0)
		return false;
	bool ok = add_input(fd, name, limit, text, err);
	close(fd);
	return ok;
}

static bool gather(const char *argument, const options *o, lam_buffer *text, lam_err *err)
{
	if (strcmp(argument, "-") != 0)
		lam_buffer_add(text, lam_str_of(argument));
	else if (!add_file("-", o->chat ? LAM_MAX_JSON : LAM_MAX_TEXT, text, err))
		return false;
	if (!o->append)
		return true;
	while (text->size && text->data[text->size - 1] == '\n')
		text->size--;
	lam_buffer_add(text, lam_str_of(text->size ? "\n\n" : ""));
	return add_file(o->append, LAM_MAX_TEXT, text, err);
}

static bool encode_text(lam_vocab *vocab, lam_str input, const options *o, lam_tokens *out,
			lam_err *err)
{
	lam_encoder *encoder = lam_encoder_open(vocab, "", err);
	lam_text text = { input, &(lam_span){ 0, input.size }, o->special };
	if (!o->no_bos && lam_vocab_bos(vocab) != LAM_NO_TOKEN)
		lam_tokens_add(out, lam_vocab_bos(vocab));
	bool ok = encoder && lam_encode(encoder, &text, out, err);
	if (!o->no_bos && lam_vocab_eos(vocab) != LAM_NO_TOKEN)
		lam_tokens_add(out, lam_vocab_eos(vocab));
	lam_encoder_close(encoder);
	return ok;
}

static bool encode_chat(lam_vocab *vocab, lam_str input, const options *o, lam_tokens *out,
			lam_err *err)
{
	lam_chat chat = { 0 };
	if (o->system)
		lam_chat_add(&chat, LAM_SYSTEM, lam_str_of(o->system));
	if (o->user)
		lam_chat_add(&chat, LAM_USER, input);
	bool ok = o->user ? input.size || lam_fail(err, "the prompt is empty")
			  : lam_chat_parse(&chat, input, "the conversation", err);
	ok = ok && lam_chat_encode(&chat, vocab, o->template, out, err);
	lam_chat_free(&chat);
	return ok;
}

static bool print_ids(lam_vocab *vocab, lam_str input, const options *o, lam_err *err)
{
	lam_tokens tokens = { 0 };
	bool ok = (o->chat || o->user ? encode_chat : encode_text)(vocab, input, o, &tokens, err) &&
		  (tokens.count || lam_fail(err, "the prompt is empty: it gives no tokens"));
	lam_ids_line line = { .ids = tokens.ids, .count = tokens.count };
	ok = ok && lam_ids_write(STDOUT_FILENO, "standard output", &line, err);
	free(tokens.ids);
	return ok;
}

int main(int argc, char **argv)
{
	const char *model = NULL, *text = "-";
	options o = { 0 };
	const lam_opt opts[] = {
		LAM_OPT_FLAG(0, "no-bos", &o.no_bos, "add no token before or after the text"),
		LAM_OPT_FLAG(0, "special", &o.special,
			     "read markers such as <|im_start|> as control tokens"),
		LAM_OPT_TEXT(0, "append", "FILE", &o.append,
			     "add this file to the text, after a blank line"),
		LAM_OPT_FLAG(0, "chat", &o.chat, "the text is a conversation, as JSON messages"),
		LAM_OPT_FLAG(0, "user", &o.user,
			     "the text is the user's one message in a conversation"),
		LAM_OPT_TEXT(0, "system", "TEXT", &o.system, "the conversation's system message"),
		LAM_OPT_TEXT(0, "template", "NAME", &o.template,
			     "use this family's chat template, not the model's"),
		LAM_ARG("MODEL", &model, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_ARG_OPTIONAL("TEXT", &text, "the text; without it, or for -, standard input"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "turn text into one line of token ids", opts);
	bool piped = strcmp(text, "-") == 0 || (o.append && strcmp(o.append, "-") == 0);
	o.user |= !o.chat && (o.system || o.template);
	if (piped && strcmp(model, "-") == 0)
		lam_cli_usage("standard input holds the text, so it cannot be the model too");
	if (o.chat && (o.user || o.append))
		lam_cli_usage("--chat and --%s exclude each other", o.user ? "user" : "append");
	if ((o.chat || o.user) && (o.special || o.no_bos))
		lam_cli_usage("--special and --no-bos are for plain text: in a chat the template "
			      "decides");

	lam_err err;
	lam_buffer input = { 0 };
	lam_source *source = lam_source_open(model, &err);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	if (!vocab || !gather(text, &o, &input, &err) ||
	    !print_ids(vocab, lam_buffer_bytes(&input), &o, &err))
		lam_cli_die(&err);
	free(input.data);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
