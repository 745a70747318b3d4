/* token-encode: text, or a conversation, to one line of ids. */
#include <unistd.h>

#include "base/buffer.h"
#include "base/cli.h"
#include "formats/json.h"
#include "text/chat.h"
#include "text/ids.h"

typedef struct {
	bool no_bos, special, chat, user;
	const char *system, *template;
} options;

/* Into memory, since a prompt is private, and must not depend on a disk that has room. */
static bool read_input(size_t limit, lam_buffer *input, lam_err *err)
{
	enum { CHUNK = 1 << 16 };
	struct stat file;
	bool fits = fstat(STDIN_FILENO, &file) || (size_t)file.st_size <= limit;
	for (size_t got = CHUNK; got == CHUNK && fits; fits = (input->size += got) <= limit)
		if (!lam_read(STDIN_FILENO, "standard input", lam_buffer_room(input, CHUNK), CHUNK,
			      &got, err))
			return false;
	return fits || lam_fail(err, "standard input: more than %zu MiB of text", limit >> 20);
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
	bool piped = strcmp(text, "-") == 0;
	o.user |= !o.chat && (o.system || o.template);
	if (piped && strcmp(model, "-") == 0)
		lam_cli_usage("standard input holds the text, so it cannot be the model too");
	if (o.chat && o.user)
		lam_cli_usage("--chat and --user exclude each other");
	if ((o.chat || o.user) && (o.special || o.no_bos))
		lam_cli_usage("--special and --no-bos are for plain text: in a chat the template "
			      "decides");

	lam_err err;
	lam_buffer input = { 0 };
	lam_source *source = lam_source_open(model, &err);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	if (!vocab || (piped && !read_input(o.chat ? LAM_MAX_JSON : LAM_MAX_TEXT, &input, &err)) ||
	    !print_ids(vocab, piped ? lam_buffer_bytes(&input) : lam_str_of(text), &o, &err))
		lam_cli_die(&err);
	free(input.data);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
