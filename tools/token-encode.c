/* token-encode: text to one line of ids. */
#include <unistd.h>

#include "base/cli.h"
#include "text/encoder.h"
#include "text/ids.h"

typedef struct {
	bool no_bos, special;
} options;

static bool encode(lam_vocab *vocab, lam_str input, const options *o, lam_tokens *out, lam_err *err)
{
	lam_encoder *encoder = lam_encoder_open(vocab, err);
	lam_text text = { input, &(lam_span){ 0, input.size }, o->special };
	if (!o->no_bos && lam_vocab_bos(vocab) != LAM_NO_TOKEN)
		lam_tokens_add(out, lam_vocab_bos(vocab));
	bool ok = encoder && lam_encode(encoder, &text, out, err);
	if (!o->no_bos && lam_vocab_eos(vocab) != LAM_NO_TOKEN)
		lam_tokens_add(out, lam_vocab_eos(vocab));
	lam_encoder_close(encoder);
	return ok && (out->count || lam_fail(err, "the prompt is empty: it gives no tokens"));
}

int main(int argc, char **argv)
{
	const char *model = NULL, *text = NULL;
	options o = { 0 };
	const lam_opt opts[] = {
		LAM_OPT_FLAG(0, "no-bos", &o.no_bos, "add no token before or after the text"),
		LAM_OPT_FLAG(0, "special", &o.special,
			     "read markers such as <|im_start|> as control tokens"),
		LAM_ARG("MODEL", &model, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_ARG_OPTIONAL("TEXT", &text, "the text; without it, or for -, standard input"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "turn text into one line of token ids", opts);
	bool piped = !text || strcmp(text, "-") == 0;
	if (piped && strcmp(model, "-") == 0)
		lam_cli_usage("standard input holds the text, so it cannot be the model too");

	lam_err err;
	lam_tokens tokens = { 0 };
	lam_source *source = lam_source_open(model, &err);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	lam_file *file = vocab && piped ? lam_file_open("-", &err) : NULL;
	if (!vocab || (piped && !file) ||
	    !encode(vocab, file ? lam_file_bytes(file) : lam_str_of(text), &o, &tokens, &err) ||
	    !lam_ids_write(STDOUT_FILENO, "standard output",
			   &(lam_ids_line){ .ids = tokens.ids, .count = tokens.count }, &err))
		lam_cli_die(&err);
	free(tokens.ids);
	lam_file_close(file);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
