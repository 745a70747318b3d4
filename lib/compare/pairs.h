/* pairs.h: the rows that two dumps have in common. */
#pragma once

#include "compare/report.h"
#include "compare/trace.h"

/* Rows at the same positions. A long run of them is cut into several pairs, to share out. */
typedef struct {
	lam_window sides[2];
	size_t step, position, rows, width;
	size_t cell;	  /* its index in the report */
	size_t dim;	  /* if set, one side has heads of this width in GGUF's order: */
	int interleaved;  /* this one */
	lam_cell outcome; /* of these rows alone */
} lam_pair;

typedef struct {
	lam_pair *items; /* by cell, then by position */
	size_t count, capacity;
} lam_pairs;

/* Also gives the report its counts, and a cell for each label that both have, in any order. */
lam_pairs lam_pairs_of(const lam_trace traces[2], lam_report *report);

/* Reads both sides in the same channel order, as lam_window_read does. */
bool lam_pair_read(const lam_pair *pair, size_t row, size_t rows, size_t first, size_t count,
		   float *out[2], lam_err *err);

/* Sets `dim` in the layers where one dump has both queries and keys in GGUF's order. */
bool lam_pairs_match_channels(lam_pairs *pairs, lam_report *report, lam_err *err);

/* Compares two dumps. The traces are laid out here. */
bool lam_diff(lam_trace traces[2], lam_report *report, lam_err *err);
