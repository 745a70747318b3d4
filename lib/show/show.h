/* show.h: tensors for people and scripts, as tensor-dump(1) describes. */
#pragma once

#include "base/output.h"
#include "show/reduce.h"

typedef enum { LAM_AS_TEXT, LAM_AS_CSV, LAM_AS_JSON } lam_notation;

/* All values: a line for each row, or in JSON nested arrays. */
bool lam_show_values(FILE *out, const lam_view *view, lam_notation notation, lam_err *err);

/* For a terminal: in columns, and of a large tensor only the corners. */
bool lam_show_corners(FILE *out, const lam_view *view, lam_err *err);

typedef struct {
	const lam_source *source;
	const lam_view *views;
	size_t count;
	bool values, stats, json; /* without the first two, a list */
	lam_progress *progress;	  /* the views', to be kept off the lines of the report */
} lam_selection;

bool lam_show_report(FILE *out, const lam_selection *report, lam_err *err);

/* Lines of bars, and the same in LAM_BINS characters. */
void lam_show_histogram(FILE *out, const lam_stats *stats);
void lam_show_sparkline(FILE *out, const lam_stats *stats);

/* A PNG, with the last axis across and all others down. */
bool lam_show_heat_map(FILE *out, const lam_view *view, lam_err *err);

#define LAM_CONVERSIONS "npy|bst1|csv|png"
typedef enum { LAM_TO_NPY, LAM_TO_BST1, LAM_TO_CSV, LAM_TO_PNG } lam_conversion;

bool lam_convert(lam_output *output, const lam_view *view, lam_conversion to, lam_err *err);

/* Passes standard input to standard output as it comes. At its end a copy takes the place of
 * standard input, and standard error that of standard output. */
bool lam_tap(lam_err *err);
