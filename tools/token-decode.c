/* token-decode: ids to text, as they come. */
#include <unistd.h>

#include "base/cli.h"
#include "text/decoder.h"
#include "text/ids.h"

static bool flush(lam_buffer *text, bool terminal, char *last)
{
	lam_str bytes = lam_buffer_bytes(text);
	if (bytes.size)
		*last = bytes.data[bytes.size - 1];
	if (terminal) /* a model's words must not steer it */
		lam_str_print_lines(stdout, bytes);
	else
		fwrite(bytes.data, 1, bytes.size, stdout);
	text->size = 0;
	return fflush(stdout) == 0;
}

static bool decode_lines(lam_decoder *decoder, lam_err *err)
{
	lam_ids_reader *reader = lam_ids_reader_open(STDIN_FILENO, "standard input",
						     lam_vocab_size(decoder->vocab), SIZE_MAX);
	const lam_ids_line *line;
	lam_buffer text = { 0 };
	char last = '\n';
	bool terminal = isatty(STDOUT_FILENO), ok;
	while ((ok = lam_ids_read(reader, &line, err)) && line) {
		for (size_t i = 0; i < line->count - line->drafts; i++)
			lam_decode(decoder, line->ids[i], &text);
		if (!flush(&text, terminal, &last))
			break; /* lam_cli_finish says why */
	}
	lam_decode_end(decoder, &text);
	flush(&text, terminal, &last);
	if (terminal && last != '\n')
		putchar('\n');
	free(text.data);
	lam_ids_reader_close(reader);
	return ok;
}

int main(int argc, char **argv)
{
	const char *model = NULL;
	lam_decoder decoder = { 0 };
	const lam_opt opts[] = {
		LAM_OPT_FLAG(0, "special", &decoder.shows_control,
			     "print control tokens, such as <|im_end|>"),
		LAM_OPT_FLAG(0, "whole", &decoder.at_start,
			     "the ids begin a text, even without a BOS: drop SentencePiece's first "
			     "space"),
		LAM_OPT_FLAG(0, "replace", &decoder.replaces,
			     "print U+FFFD for bytes that are not UTF-8"),
		LAM_ARG("MODEL", &model, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "turn the token ids on standard input into text", opts);
	if (strcmp(model, "-") == 0)
		lam_cli_usage("standard input holds the ids, so it cannot be the model too");

	lam_err err;
	lam_source *source = lam_source_open(model, &err);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	decoder.vocab = vocab;
	if (!vocab || !decode_lines(&decoder, &err))
		lam_cli_die(&err);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
