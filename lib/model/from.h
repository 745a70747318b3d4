/* from.h: a stage's input, taken from a dump. All the dump's steps together are one line of ids. */
#pragma once

#include "model/stage.h"
#include "text/ids.h"

typedef struct {
	lam_source *dump;
	lam_ids_line line;
	struct lam_track *tracks; /* the tensors of each node before the stage */
	lam_arena arena;
} lam_from;

/* Takes a started stage that is `embedded`. `tokens` names a file of ids to use in place of the
 * dump's, or is NULL. lam_from_close also takes one that failed to open, or is zero. */
bool lam_from_open(lam_from *from, const lam_stage *stage, const char *path, const char *tokens,
		   lam_err *err);
void lam_from_close(lam_from *from);

/* Puts a prepared step's rows in place. */
bool lam_from_read(const lam_from *from, const lam_stage *stage, const lam_step *step,
		   lam_err *err);
