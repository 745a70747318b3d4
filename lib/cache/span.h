/* span.h: layers whose results share an entry, and what those results are. */
#pragma once

#include "cache/entry.h"
#include "model/stage.h"

/* The nodes before a boundary whose results are read behind it. */
typedef struct {
	size_t *nodes, count;
} lam_crossing;

typedef struct {
	int first, end;		     /* layers */
	size_t first_node, end_node; /* never the head's */
	lam_crossing in, out;	     /* at those two */

	lam_digest name;	 /* stands for its own weights and settings (naming.h) */
	lam_digest weights;	 /* the names of the stage's spans, up to this one */
	size_t body_size;	 /* of a page */
	size_t reused, computed; /* tokens */
} lam_span;

/* A stage's spans, and the rows that pass between them, for every position. */
typedef struct {
	lam_stage *stage;
	lam_span *items;
	size_t count;
	lam_arena arena;
	bool *kept;	 /* for each node, whether it is one of those */
	lam_pages *rows; /* for each node; the stage's inputs are kept for one step only */
	uint64_t hashed; /* bytes of weights */
} lam_spans;

/* One span for the stage, or if it was planned by layer, one for each layer. */
void lam_spans_start(lam_spans *all, lam_stage *stage);
void lam_spans_stop(lam_spans *all);

/* A step starts with the stage's inputs in place, and ends with its outputs in place. In between,
 * each span computes the step from some position on, having been given the pages before that. */
void lam_spans_begin(lam_spans *all, const lam_step *step);
bool lam_span_run(lam_spans *all, lam_span *span, const lam_step *step, size_t from, lam_err *err);
void lam_spans_end(lam_spans *all, const lam_step *step);

/* Where a page's keys, values and rows lie, in an entry's order. The caller frees it. */
lam_part *lam_span_parts(const lam_spans *all, const lam_span *span, size_t page);
