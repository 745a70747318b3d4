/* trace.h: a dump as rows of values at token positions, whatever shapes its engine chose. */
#pragma once

#include "compare/labels.h"

/* One tensor. Its values are [heads][past + rows][width / heads]. */
typedef struct {
	const lam_tensor *tensor;
	size_t step, tokens; /* the step's first position, and its length */
	int layer;
	lam_label label;
	size_t position, rows, width, heads;
	size_t end;	/* the position at which its rows end, or a rewind has undone them */
	size_t past;	/* rows that a cache holds from before the step */
	bool irregular; /* its rows are not the step's tokens, so they have no positions */
} lam_checkpoint;

/* The checkpoints of one layer and label, by step. */
typedef struct {
	const lam_checkpoint *items;
	size_t count;
} lam_series;

typedef struct {
	size_t position, tokens;
} lam_trace_step;

typedef struct {
	lam_source *source;
	lam_checkpoint *items; /* by lam_checkpoint_order, then by step */
	size_t count;
	lam_trace_step *steps;
	size_t step_count;
	int last_layer; /* the highest below LAM_HEAD_LAYER */
} lam_trace;

/* Reads names only: lam_trace_lay_out must follow. lam_trace_close also takes a failed one. */
bool lam_trace_open(lam_trace *trace, const char *path, const lam_label_map *map, lam_err *err);
void lam_trace_close(lam_trace *trace);

/* Works out rows and positions. From `last_layer` on, a tensor may hold only its step's last rows;
 * if a step has no other kind, its length is taken from the steps of another run, `like`. */
void lam_trace_lay_out(lam_trace *trace, int last_layer, const lam_trace_step *like, size_t count);

/* Any order in which checkpoints of one series are equal. */
int lam_checkpoint_order(const lam_checkpoint *a, const lam_checkpoint *b);

/* The series that starts at an index; and one of the forward pass, which may be empty. */
lam_series lam_trace_series(const lam_trace *trace, size_t index);
lam_series lam_trace_find(const lam_trace *trace, int layer, const char *label);

/* Part of a checkpoint: stored rows from `row` on, and of each head `cols` columns from `col`. */
typedef struct {
	const lam_checkpoint *of;
	size_t row, col, cols;
} lam_window;

/* Whole rows, from a position on. */
lam_window lam_window_at(const lam_checkpoint *checkpoint, size_t position);

/* Reads [rows][count], from the window's row `row` and column `first`: whole rows, or one. */
bool lam_window_read(const lam_window *window, size_t row, size_t rows, size_t first, size_t count,
		     float *out, lam_err *err);
