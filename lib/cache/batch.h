/* batch.h: entries that the threads write together. Most of a write's time goes into finding
 * memory for it, and would otherwise leave all but one of them idle. */
#pragma once

#include "base/pool.h"
#include "cache/entry.h"

/* Takes the first two fields. */
typedef struct {
	lam_shelf *shelf;
	lam_pool *pool;

	struct lam_batch_job *jobs;
	size_t count, capacity;
	uint64_t bytes, most;
	uint64_t written; /* bytes, by all the batches so far */
} lam_batch;

/* Takes `parts` over. What they point to must stay as it is until the batch has been written. */
bool lam_batch_add(lam_batch *batch, const lam_entry *entry, lam_part *parts, lam_err *err);

/* Leaves the batch empty, even if it fails. */
bool lam_batch_write(lam_batch *batch, lam_err *err);
