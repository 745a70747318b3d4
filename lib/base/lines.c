#include "base/lines.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/mem.h"

void lam_lines_add(lam_lines *lines, const char *format, ...)
{
	if (lines->count == LAM_MAX_LINES) {
		lines->dropped++;
		return;
	}
	lam_err line;
	va_list args;
	va_start(args, format);
	vsnprintf(line.text, sizeof line.text, format, args);
	va_end(args);
	lines->items[lines->count++] = lam_format("%s", line.text);
}

void lam_lines_free(lam_lines *lines)
{
	while (lines->count)
		free(lines->items[--lines->count]);
	lines->dropped = 0;
}
