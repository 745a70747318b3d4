/* Takes a byte for the family, and then JSON messages; or else texts, each after a byte for its
 * role and up to a zero. No message may become a control token: the conversation must give the same
 * ones as when its texts are empty. */
#include "../input.h"
#include "text/chat/family.h"

enum { BYTES = 256 };

static const char *const markers[] = { "<s>",		"</s>",	      "<|im_start|>",
				       "<|im_end|>",	"<|eot_id|>", "[INST]",
				       "<end_of_turn>", "<turn|>",    "<｜User｜>" };

/* A token is a byte or a marker. */
static lam_vocab *open_vocabulary(void)
{
	lam_buffer file = { 0 };
	FILE *out = open_memstream(&file.data, &file.size);
	fputs("\n==> tokenizer_config.json\n{\"bos_token\": \"<s>\", \"eos_token\": \"</s>\"}"
	      "\n==> tokenizer.json\n{\"pre_tokenizer\": {\"type\": \"Metaspace\", "
	      "\"replacement\": \"▁\"}, \"normalizer\": {\"type\": \"NFKC\"}, \"added_tokens\": [",
	      out);
	for (size_t i = 0; i < LAM_COUNT(markers); i++)
		fprintf(out, "%s{\"id\": %zu, \"content\": \"%s\", \"special\": true}",
			i ? "," : "", BYTES + i, markers[i]);
	fputs("], \"model\": {\"merges\": [], \"vocab\": {", out);
	for (int byte = 0; byte < BYTES; byte++)
		fprintf(out, "%s\"<0x%02X>\": %d", byte ? "," : "", byte, byte);
	fputs("}}}", out);
	fclose(out);

	lam_err err;
	static lam_source *source;
	source = fuzz_source((const uint8_t *)file.data, file.size);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	if (!vocab)
		abort();
	free(file.data);
	return vocab;
}

static void add_plain(lam_chat *chat, lam_str rest)
{
	while (rest.size) {
		size_t end = 1 + strnlen(rest.data + 1, rest.size - 1);
		lam_chat_add(chat, (uint8_t)*rest.data % LAM_ROLES, lam_str_part(rest, 1, end));
		rest = lam_str_from(rest, LAM_MIN(end + 1, rest.size));
	}
}

static size_t count_markers(const lam_chat *chat, lam_vocab *vocab, const char *family)
{
	lam_err err;
	lam_tokens tokens = { 0 };
	lam_chat_encode(chat, vocab, family, &tokens, &err);
	size_t count = 0;
	for (size_t i = 0; i < tokens.count; i++)
		count += tokens.ids[i] >= BYTES;
	free(tokens.ids);
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static lam_vocab *vocab;
	if (!vocab)
		vocab = open_vocabulary();
	if (size == 0)
		return 0;
	size_t families = 1;
	while (lam_chat_families[families].name)
		families++;
	const char *family = lam_chat_families[data[0] % families].name;

	lam_err err;
	lam_str rest = { (const char *)data + 1, size - 1 };
	lam_chat chat = { 0 };
	if (!lam_chat_parse(&chat, rest, "input", &err))
		add_plain(&chat, rest);
	size_t count = count_markers(&chat, vocab, family);
	for (size_t i = 0; i < chat.count; i++)
		chat.messages[i].text.size = 0;
	if (count && count != count_markers(&chat, vocab, family))
		abort();
	lam_chat_free(&chat);
	return 0;
}
