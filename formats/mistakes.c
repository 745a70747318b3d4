#include "formats/mistakes.h"

#include <strings.h>

#include "base/mem.h"
#include "formats/folder.h"

#define PICKLE "PyTorch pickles can run code, so convert them to safetensors first"
#define WEB_PAGE "is an HTML page, probably a download's error or login page"
#define BEFORE_GGUF "is in a ggml format from before GGUF; convert it again"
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
	{ "PK\3\4", "is a zip archive or a PyTorch checkpoint; " PICKLE },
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
	if (bytes.size == 0)
		return "is empty";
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
