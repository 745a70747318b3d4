/* output.h: a file that takes its name only when it is whole.
 *
 * Until then it has no name at all, so a failure or a signal leaves nothing behind, and whatever
 * had that name is untouched. "-", a pipe or a device is written directly. */
#pragma once

#include <stdio.h>

#include "base/err.h"

typedef struct {
	char *path;   /* for messages */
	int fd;	      /* write either here, */
	FILE *stream; /* or here, leaving errors to lam_output_commit */
	char *target; /* NULL if written directly; otherwise fd can also seek and be read */
} lam_output;

/* Refuses to replace standard input, or a file that is open as a lam_file. */
lam_output *lam_output_open(const char *path, lam_err *err);
bool lam_output_commit(lam_output *output, lam_err *err);

/* Discards what was not committed. Takes NULL. */
void lam_output_close(lam_output *output);
