#include "cache/batch.h"

#include "base/mem.h"

enum { MOST_JOBS = 256 };

typedef struct lam_batch_job {
	lam_shelf shelf; /* as it was, with this entry's time of use */
	lam_entry entry;
	lam_part *parts;
	bool written;
	lam_err err;
} job;

static void write_one(void *context, size_t i, int thread)
{
	(void)thread;
	job *j = (job *)context + i;
	j->written = lam_entry_write(&j->shelf, &j->entry, j->parts, &j->err);
}

bool lam_batch_write(lam_batch *b, lam_err *err)
{
	if (!b->count)
		return true;
	bool ok = lam_shelf_reserve(b->shelf, b->bytes, err);
	if (ok)
		lam_pool_run(b->pool, b->count, write_one, b->jobs);
	for (job *j = b->jobs; j < b->jobs + b->count; j++) {
		b->written += j->written ? j->entry.size : 0;
		ok = ok && (j->written || lam_fail(err, "%s", j->err.text));
		free(j->parts);
	}
	free(b->jobs);
	*b = (lam_batch){ b->shelf, b->pool, .written = b->written };
	return ok;
}

/* Room is made for a whole batch at once, so none may be more than a small part of the cap. */
bool lam_batch_add(lam_batch *b, const lam_entry *entry, lam_part *parts, lam_err *err)
{
	size_t size = lam_entry_footprint(entry);
	if (!b->count)
		b->most = lam_shelf_cap(b->shelf, 0) / 8;
	b->jobs = lam_grow(b->jobs, &b->capacity, b->count + 1, sizeof *b->jobs);
	b->jobs[b->count++] = (job){ *b->shelf, *entry, parts };
	b->bytes += size;
	return (b->count < MOST_JOBS && b->bytes + size <= b->most) || lam_batch_write(b, err);
}
