#include "base/str.h"

#include <utf8proc.h>

#include "base/cli.h"
#include "base/utf8.h"

lam_str lam_str_cut(lam_str *s, const char *mark)
{
	lam_str all = *s;
	const char *found = all.size ? memmem(all.data, all.size, mark, strlen(mark)) : NULL;
	if (!found) {
		*s = (lam_str){ 0 };
		return all;
	}
	size_t at = (size_t)(found - all.data);
	*s = lam_str_from(all, at + strlen(mark));
	return lam_str_part(all, 0, at);
}

static void print_except(FILE *out, lam_str s, const char *spared)
{
	for (size_t at = 0, size; at < s.size; at += size) {
		int32_t code;
		size = lam_utf8_next(lam_str_from(s, at), &code);
		if (size && (utf8proc_category(code) != UTF8PROC_CATEGORY_CC ||
			     (code && strchr(spared, code)))) {
			fwrite(s.data + at, 1, size, out);
		} else {
			fprintf(out, "\\x%02x", (uint8_t)s.data[at]);
			size = 1;
		}
	}
}

void lam_str_print(FILE *out, lam_str s)
{
	print_except(out, s, "");
}

void lam_str_print_lines(FILE *out, lam_str s)
{
	print_except(out, s, "\t\n");
}

char *lam_str_escape(lam_str s)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (out)
		lam_str_print(out, s);
	if (!out || ferror(out) || fclose(out) || !text)
		lam_cli_out_of_memory();
	return text;
}
