/* lines.h: the findings of a check, a line each. */
#pragma once

#include <stddef.h>

#include "base/err.h"

enum { LAM_MAX_LINES = 1000 };

/* A zeroed one is empty. */
typedef struct {
	char *items[LAM_MAX_LINES];
	size_t count;
	size_t dropped; /* how many more there was no room for */
} lam_lines;

LAM_PRINTF(2) void lam_lines_add(lam_lines *lines, const char *format, ...);
void lam_lines_free(lam_lines *lines);
