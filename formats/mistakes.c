#include "formats/mistakes.h"

#include <strings.h>

#include "base/mem.h"
#include "formats/folder.h"

#define PICKLE "pickles can run code, so convert them to safetensors first"
#define WEB_PAGE "is an HTML page, probably a download's error or login page"
#define BEFORE_GGUF "is in a ggml format from before GGUF; convert it again"
#define UTF16 "is text in UTF-16; save it as UTF-8"
#define REFUSAL "is a server's error message, saved by a download that failed"

typedef struct {
	const char *sign, *meaning;
} mistake;

static const mistake openings[] = {
	{ "version https://git-lfs", "is a Git LFS pointer, not the file; run git lfs pull" },
	{ "<!doctype html", WEB_PAGE },
	{ "<html", WEB_PAGE },
	{ "<?xml", "is an XML page, probably a download's error page" },
	{ "{\"error\"", REFUSAL },
	{ "Entry not found", REFUSAL },
	{ "Repository not found", REFUSAL },
	{ "Invalid username or password", REFUSAL },
	{ "Access to model", REFUSAL },
	{ "Found. Redirecting", "is a redirection that a download did not follow; use curl -L" },
	{ "PK\3\4", "is a zip archive: unzip an .npz; for a PyTorch checkpoint, " PICKLE },
	{ "\x1f\x8b", "is compressed; gunzip it first" },
	{ "\xff\xfe", UTF16 },
	{ "\xfe\xff", UTF16 },
	{ "\x80\2", "is a pickle; " PICKLE },
	{ "lmgg", BEFORE_GGUF },
	{ "fmgg", BEFORE_GGUF },
	{ "tjgg", BEFORE_GGUF },
};

static const mistake contents[] = {
	{ "*.gguf", "is a folder; name one of the GGUF files in it" },
	{ "pytorch_model*.bin", "has its weights only as pytorch_model.bin; " PICKLE },
	{ "*.pth", "has its weights only as .pth; " PICKLE },
	{ "config.json", "has no weights: model.safetensors is missing" },
	{ "tokenizer.json", "has a tokenizer but no weights" },
};

const char *lam_mistaken_file(lam_str bytes)
{
	static const char zeros[256];
	bytes = lam_str_without_bom(bytes);
	if (bytes.size == 0)
		return "is empty";
	if (bytes.size >= sizeof zeros && memcmp(bytes.data, zeros, sizeof zeros) == 0)
		return "starts with zeros, perhaps half downloaded";
	size_t at = 0;
	while (at < LAM_MIN(bytes.size, 64) && bytes.data[at] && strchr(" \t\r\n", bytes.data[at]))
		at++;
	for (const mistake *m = openings; m < openings + LAM_COUNT(openings); m++)
		if (strlen(m->sign) <= bytes.size - at &&
		    strncasecmp(bytes.data + at, m->sign, strlen(m->sign)) == 0)
			return m->meaning;
	return NULL;
}

const char *lam_mistaken_folder(const char *path)
{
	for (const mistake *m = contents; m < contents + LAM_COUNT(contents); m++)
		if (lam_folder_has(path, m->sign))
			return m->meaning;
	return NULL;
}
