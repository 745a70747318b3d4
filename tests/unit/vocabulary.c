/* A packed vocabulary tokenizes as its source does, and a damaged one is refused or harmless. */
#include "check.h"
#include "text/encoder.h"

static const char tokenizer[] =
	"{\"pre_tokenizer\": {\"type\": \"ByteLevel\"},"
	"\"added_tokens\": [{\"id\": 6, \"content\": \"<|im_end|>\", \"special\": true}],"
	"\"model\": {\"vocab\": {\"a\": 0, \"b\": 1, \"Ġ\": 2, \"ab\": 3, \"Ġa\": 4, \"Ġab\": 5},"
	"\"merges\": [\"a b\", \"Ġ a\", \"Ġ ab\"]}}";
static const int32_t ids[] = { 3, 5, 4, 6 };

static lam_err err;

static void save(const char *path, const void *data, size_t size)
{
	FILE *file = fopen(path, "w");
	CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/* Whether the folder's vocabulary opens, and gives those ids. */
static bool works(void)
{
	lam_source *source = lam_source_open(".", &err);
	CHECK(source, "%s", err.text);
	lam_vocab *vocab = lam_vocab_open(source, &err);
	lam_encoder *encoder = vocab ? lam_encoder_open(vocab, "", &err) : NULL;
	lam_text text = { lam_str_of("ab ab a<|im_end|>"), &(lam_span){ 0, 99 }, 1 };
	lam_tokens tokens = { 0 };
	bool ok = encoder && lam_encode(encoder, &text, &tokens, &err) &&
		  tokens.count == LAM_COUNT(ids) && memcmp(tokens.ids, ids, sizeof ids) == 0 &&
		  lam_str_is(lam_vocab_text(vocab, 5), " ab") && lam_vocab_ends_text(vocab, 6);
	free(tokens.ids);
	lam_encoder_close(encoder);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return ok;
}

int main(void)
{
	save("config.json", "{}", 2);
	save("tokenizer.json", tokenizer, strlen(tokenizer));
	CHECK(works(), "%s", err.text);

	lam_source *source = lam_source_open(".", &err);
	lam_vocab *vocab = lam_vocab_open(source, &err);
	lam_str image;
	CHECK(lam_vocab_image(vocab, &image, &err));
	CHECK(remove("tokenizer.json") == 0);
	save(LAM_VOCAB_COMPANION, image.data, image.size);
	CHECK(works(), "%s", err.text);

	save(LAM_VOCAB_COMPANION, image.data, image.size - 8);
	CHECK(!works() && strstr(err.text, "cut short"), "%s", err.text);

	/* The counts come first, and the tables follow six patterns of a kilobyte each. */
	char *copy = memcpy(lam_alloc(image.size, 1), image.data, image.size);
	size_t refused = 0;
	for (size_t at = 0; at < 6400; at += at == 60 ? 6130 : 1) {
		copy[at] ^= 0x55;
		save(LAM_VOCAB_COMPANION, copy, image.size);
		err.text[0] = 0;
		refused += !works() && strstr(err.text, LAM_VOCAB_COMPANION);
		copy[at] ^= 0x55;
	}
	CHECK(refused > 100, "%zu", refused);
	free(copy);
	lam_vocab_close(vocab);
	lam_source_close(source);
	return 0;
}
