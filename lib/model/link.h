/* link.h: a stage's two ends. Steps come in as lines of ids, or as frames from the stage before,
 * and go out as frames. */
#pragma once

#include "formats/stream.h"
#include "model/budget.h"
#include "model/from.h"

typedef struct {
	lam_stage *stage;
	int in, out;	      /* descriptors */
	size_t context;	      /* the positions that a sequence may have */
	bool all_logits;      /* otherwise only a line's last id and its drafts get any */
	const lam_from *from; /* if set, the input in place of `in` */
	lam_budget *budget;

	size_t batch;	   /* the most tokens that go into one step, when a line is cut */
	size_t long_batch; /* in its place, if each step has to read weights from disk */
	uint64_t model;
	lam_ids_reader *ids;
	const lam_ids_line *line;
	size_t taken; /* of the line's ids */
	lam_stream_reader *frames;
	size_t line_start; /* a position */
	bool continued;
} lam_link;

/* Takes the fields down to the budget. */
void lam_link_start(lam_link *link);
void lam_link_stop(lam_link *link);

/* Waits for a step, and prepares the stage for it. At the end of the input it has no tokens. */
bool lam_link_read(lam_link *link, lam_step *step, lam_err *err);

/* Sends on what the stage made of that step; after the last, the end mark. */
bool lam_link_write(lam_link *link, const lam_step *step, lam_err *err);
