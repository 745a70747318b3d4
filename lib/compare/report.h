/* report.h: what a comparison or a replay found, in its three forms; see bisect-diff(1). */
#pragma once

#include "base/cli.h"
#include "base/lines.h"
#include "compare/gap.h"
#include "compare/labels.h"

#define LAM_USUAL_THRESHOLD 1e-3 /* between two dumps */

typedef enum { LAM_AGREES, LAM_INHERITED, LAM_INTRODUCED, LAM_MISSHAPEN } lam_standing;

typedef struct {
	size_t step, position;
	double error;
} lam_row_mark;

/* One label of one layer, over all steps. */
typedef struct {
	int layer;
	lam_label label;
	lam_standing standing;
	lam_gap gap;
	size_t rows, bad_rows;
	lam_row_mark first, worst; /* `first` is set unless it agrees */
	double limit;		   /* the largest error that agrees */
	const char *shapes;	   /* if it is misshapen */
} lam_cell;

/* One mistake, in one label of one or more layers. */
typedef struct {
	const char *label, *cause, *detail;
	const char *seen; /* the checkpoint at which it shows: another, if the dump lacks `label` */
	int *layers;
	size_t layer_count;
	size_t position;      /* the first bad row; this and the rest are of the first layer */
	double before, after; /* `after` is NaN if no replay explains it */
	lam_spread spread;
} lam_finding;

/* A zeroed one is empty. */
typedef struct {
	const char *paths[2]; /* two dumps; or a model, and a dump */
	bool replayed;
	double threshold;
	size_t matched, only_in[2], misshapen, rows_not_compared;
	lam_cell *cells; /* in execution order */
	size_t cell_count;
	const lam_cell *first; /* NULL if all agree */
	lam_spread spread;     /* of `first` */
	lam_finding *findings;
	size_t finding_count;
	const char *rounding; /* the engine's, in words */
	lam_lines notes;
	lam_arena arena;
} lam_report;

void lam_report_free(lam_report *report);

/* Counts one row. Rows may come in any order. */
void lam_cell_add_row(lam_cell *cell, lam_row_mark row, bool bad);
void lam_cell_add(lam_cell *cell, const lam_cell *part);

/* Sets `first`: the lowest step, then execution order. */
void lam_report_find_first(lam_report *report);

/* The exit status, and its name. */
int lam_report_status(const lam_report *report);
const char *lam_report_verdict(const lam_report *report);

extern const char *const lam_standing_names[];

/* A label as the report shows it: "grad_q". It lasts until the next call. */
const char *lam_cell_name(const lam_cell *cell);

enum { LAM_WORST_CELLS = 10 };

/* Those with the largest errors, if they have any. Returns how many. */
size_t lam_report_worst(const lam_report *report, const lam_cell *out[LAM_WORST_CELLS]);

typedef struct {
	size_t count; /* of cells */
	size_t diverged;
	const lam_cell *worst;
	const lam_cell *source; /* the first that does not just inherit, or NULL */
} lam_layer_summary;

/* Of the run of cells that share the layer and direction of the one at `index`. */
lam_layer_summary lam_report_layer(const lam_report *report, size_t index);

/* The NaNs and infinities of all cells. */
lam_gap lam_report_total(const lam_report *report);

/* `layer` is the one whose whole chain is shown, or -1. */
void lam_report_text(const lam_report *report, int layer, FILE *out);
void lam_report_json(const lam_report *report, int layer, FILE *out);
void lam_report_html(const lam_report *report, FILE *out);
