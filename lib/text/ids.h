/* ids.h: token ids as text, a line for each step. lamina-ids(5) defines the syntax. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/mem.h"

typedef struct {
	bool rewinds; /* the line began with @position */
	size_t position;
	const int32_t *ids; /* drafts included; none only on a line that just rewinds */
	size_t count;
	size_t drafts; /* how many of the last ids followed a ? */
} lam_ids_line;

typedef struct lam_ids_reader lam_ids_reader;

enum { LAM_MAX_IDS = 1 << 24 }; /* of a sequence that a model is to run */

/* `name` is for messages. Ids from `vocabulary` up are errors, and so is a line of more than the
 * `longest` number of them. It does not close `fd`. */
lam_ids_reader *lam_ids_reader_open(int fd, const char *name, size_t vocabulary, size_t longest);
void lam_ids_reader_close(lam_ids_reader *reader); /* takes NULL */

/* Waits for one line that is not blank, and never for more. *line lasts until the next call, and is
 * NULL at the end of the input. */
bool lam_ids_read(lam_ids_reader *reader, const lam_ids_line **line, lam_err *err);

/* The sequence that a whole file, or "-", leaves behind, as one line. It may not be empty. */
bool lam_ids_read_file(const char *path, size_t vocabulary, lam_ids_line *all, lam_arena *arena,
		       lam_err *err);

/* Waits until there is input, and returns true; or false if first the pipe `other` is hung up. */
bool lam_ids_await(const lam_ids_reader *reader, int other);

bool lam_ids_write(int fd, const char *name, const lam_ids_line *line, lam_err *err);
