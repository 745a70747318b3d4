#include "base/str.h"

#include <utf8proc.h>

#include "base/cli.h"

void lam_str_print(FILE *out, lam_str s)
{
	for (size_t at = 0; at < s.size;) {
		const uint8_t *p = (const uint8_t *)s.data + at;
		int32_t code;
		utf8proc_ssize_t n = utf8proc_iterate(p, (utf8proc_ssize_t)(s.size - at), &code);
		if (n > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC) {
			at += fwrite(p, (size_t)n, 1, out) ? (size_t)n : s.size;
		} else {
			fprintf(out, "\\x%02x", *p);
			at++;
		}
	}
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
