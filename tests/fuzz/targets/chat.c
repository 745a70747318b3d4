/* Takes the bytes as JSON messages and as plain text, for a vocabulary in which a token is a byte.
 * No message may become a control token. */
#include "../input.h"
#include "text/chat/family.h"

enum { MARKER = 256 };

static lam_vocab *open_vocabulary(void)
{
	lam_buffer file = { 0 };
	lam_buffer_add(&file, lam_str_of("\n==> config.json\n{}\n==> tokenizer.json\n"
					 "{\"normalizer\": {\"type\": \"Sequence\", "
					 "\"normalizers\": [{\"type\": \"NFC\"},"
					 "{\"type\": \"Replace\", \"pattern\": {\"String\": \" "
					 "\"}, \"content\": \"▁\"}]},"
					 "\"added_tokens\": [{\"id\": 256, \"content\": \"<s>\", "
					 "\"special\": true}],"
					 "\"model\": {\"merges\": [], \"vocab\": {\"▁\": 257"));
	for (int byte = 0; byte < 256; byte++)
		file.size += (size_t)snprintf(lam_buffer_room(&file, 32), 32, ",\"<0x%02X>\": %d",
					      byte, byte);
	lam_buffer_add(&file, lam_str_of("}}}"));
	lam_err err;
	static lam_source *source;
	source = fuzz_source((const uint8_t *)file.data, file.size);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	if (!vocab)
		abort();
	free(file.data);
	return vocab;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static lam_vocab *vocab;
	if (!vocab)
		vocab = open_vocabulary();
	size_t families = 1;
	while (lam_chat_families[families].name)
		families++;

	lam_err err;
	lam_str bytes = { (const char *)data, size };
	lam_chat chat = { 0 };
	if (!lam_chat_parse(&chat, bytes, "input", &err))
		lam_chat_add(&chat, LAM_USER, bytes);
	lam_tokens tokens = { 0 };
	lam_chat_encode(&chat, vocab, lam_chat_families[size % families].name, &tokens, &err);
	for (size_t i = 0; i < tokens.count; i++)
		if (tokens.ids[i] == MARKER)
			abort();
	free(tokens.ids);
	lam_chat_free(&chat);
	return 0;
}
