/* dump.h: every labelled tensor of a run, as a folder of BST1 files or one .tet; see
 * lamina-dump(5). Either opens as a source whose tensors are named like step0000_layer003_07_q. */
#pragma once

#include "base/cli.h"
#include "formats/source.h"

typedef struct {
	size_t step; /* the position of the first token */
	int layer;
	int order;	   /* the number before the label, or -1 */
	const char *label; /* "q_rope" */
	const char *full;  /* parsed only: the label with its number, if any: "07_q_rope" */
} lam_dump_name;

/* Takes a tensor's name, which has no .bin, and points into it. False if it is not a dump's. */
bool lam_dump_name_parse(const char *text, lam_dump_name *out);

/* The caller frees it. */
char *lam_dump_name_format(const lam_dump_name *name);

typedef struct lam_dump lam_dump;

/* A path that ends in .tet is one file, which appears when the dump is committed. With `globs`,
 * only tensors whose label or whole name matches one are kept. Nothing is removed yet. */
lam_dump *lam_dump_open(const char *path, lam_words globs, lam_err *err);

/* Call before each step. The first call removes what an earlier run left; a later one, the rows
 * from `position` on, which a rewind has undone. */
bool lam_dump_step(lam_dump *dump, size_t position, lam_err *err);

/* Stages of one pipeline can share a folder. A stage shows the hidden state that it hands on to
 * `layer`, before sending it; the next shows the one that it takes over, before lam_dump_step.
 * Only if the first ones agree do the files of earlier layers count as this run's, and stay. */
bool lam_dump_hand_on(lam_dump *dump, int layer, const float *state, size_t count, lam_err *err);
void lam_dump_take_over(lam_dump *dump, int layer, const float *state, size_t count);

bool lam_dump_wants(lam_dump *dump, const lam_dump_name *name);

/* Writes [rows, width], or [rows] for a width of 0, if it is wanted. Rows are tokens. */
bool lam_dump_put(lam_dump *dump, const lam_dump_name *name, const float *values, size_t rows,
		  size_t width, lam_err *err);

bool lam_dump_commit(lam_dump *dump, lam_err *err);
void lam_dump_close(lam_dump *dump); /* takes NULL */
