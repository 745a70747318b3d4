/* Opens a vocabulary in any of its forms, packs it, and takes a text and a chat there and back. */
#include "../input.h"
#include "text/chat.h"
#include "text/decoder.h"

static const char text[] = "I'm  <s>a▁b</s> <think> e\u0323\u0301 12345\r\n\n漢 🦙\xff\0 ab";

static void encode(lam_vocab *vocab, lam_tokens *tokens)
{
	lam_err err;
	lam_str bytes = { text, sizeof text - 1 };
	lam_encoder *encoder = lam_encoder_open(vocab, "", &err);
	if (encoder)
		lam_encode(encoder, &(lam_text){ bytes, &(lam_span){ 0, 12 }, 1 }, tokens, &err);
	lam_encoder_close(encoder);

	lam_chat chat = { 0 };
	lam_chat_add(&chat, LAM_USER, bytes);
	lam_chat_encode(&chat, vocab, NULL, tokens, &err);
	lam_chat_free(&chat);
}

static void decode(const lam_vocab *vocab, const lam_tokens *tokens)
{
	lam_decoder decoder = { vocab, .shows_control = true, .replaces = true };
	lam_buffer out = { 0 };
	for (size_t i = 0; i < tokens->count; i++) {
		if (tokens->ids[i] < 0 || (size_t)tokens->ids[i] >= lam_vocab_size(vocab))
			abort();
		lam_decode(&decoder, tokens->ids[i], &out);
	}
	for (int32_t id = -1; id < 400; id++)
		lam_decode(&decoder, id, &out);
	lam_decode_end(&decoder, &out);
	free(out.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_source *source = fuzz_source(data, size);
	lam_vocab *vocab = source ? lam_vocab_open(source, &err) : NULL;
	lam_tokens tokens = { 0 };
	if (vocab && lam_vocab_image(vocab, &(lam_str){ 0 }, &err)) {
		encode(vocab, &tokens);
		decode(vocab, &tokens);
	}
	free(tokens.ids);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return 0;
}
