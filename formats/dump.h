/* dump.h: every labelled tensor of a run, as a folder of BST1 files or one .tet; see
 * lamina-dump(5). Either opens as a source whose tensors are named like step0000_layer003_07_q. */
#pragma once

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

/* For a stage that starts at `first_layer`. A path that ends in .tet is one file, which appears
 * when the dump is committed. Nothing is removed yet. */
lam_dump *lam_dump_open(const char *path, int first_layer, lam_err *err);

/* Call before each step. The first call removes what an earlier run left; a later one, the rows
 * from `position` on, which a rewind has undone.
 *
 * Stages can share a folder. Each shows the hidden state that it takes over, if any, and before
 * sending it the one that it hands on to `layer`. Only if the first ones agree do the files of
 * earlier layers count as this run's, and stay. */
bool lam_dump_step(lam_dump *dump, size_t position, lam_str state, lam_err *err);
bool lam_dump_hand_on(lam_dump *dump, int layer, lam_str state, lam_err *err);

/* Writes [rows, width], or [rows] for a width of 0. Rows are tokens. */
bool lam_dump_put(lam_dump *dump, const lam_dump_name *name, const float *values, size_t rows,
		  size_t width, lam_err *err);

bool lam_dump_commit(lam_dump *dump, lam_err *err);
void lam_dump_close(lam_dump *dump); /* takes NULL */
