/* write.c: cuts row-major values into a .tet file's chunks.
 *
 * Raw chunks that are runs of the array go straight through. For others a batch of whole bands is
 * collected, from which all threads gather and compress. */
#include <assert.h>
#include <zstd.h>

#include "base/cli.h"
#include "base/pool.h"
#include "formats/grid.h"
#include "formats/tet/sink.h"

enum { BATCH = 16 << 20, MAX_GROUP = 4096 };

struct lam_tet_writer {
	lam_tet_sink sink;
	lam_tet_dataset *datasets, *set, *end; /* `set` is being written */
	size_t taken;			       /* of its bytes */
	size_t next, batch_end;		       /* its chunks that the batch is for */

	lam_scratch batch, slots;
	size_t batch_start; /* in the dataset's bytes */
	size_t chunk_size, slot_size, stored[MAX_GROUP];
	lam_pool *pool;
	ZSTD_CCtx *compressors[LAM_MAX_THREADS];
};

static bool goes_straight(const lam_tet_dataset *set)
{
	return !set->zstd && lam_grid_band(&set->as, set->chunk) == 1;
}

/* Where a chunk starts in its dataset's row-major bytes. The one after the last is their end. */
static size_t start_of(const lam_tet_dataset *set, size_t index)
{
	if (index == set->chunks)
		return set->as.count * set->as.type->bytes;
	lam_chunk chunk = lam_grid_chunk(&set->as, set->chunk, index);
	return lam_ravel(set->as.rank, set->as.shape, chunk.start) * set->as.type->bytes;
}

/* Lists the next chunk, and returns its size. `stored_size` counts only if it is compressed. */
static size_t add_row(lam_tet_writer *w, uint64_t offset, size_t stored_size)
{
	lam_chunk chunk = lam_grid_chunk(&w->set->as, w->set->chunk, w->next++);
	lam_tet_row *row = w->sink.row++;
	*row = (lam_tet_row){ (uint64_t)(w->set - w->datasets), .offset = offset,
			      .raw_size = chunk.size,
			      .stored_size = w->set->zstd ? stored_size : chunk.size,
			      .codec = w->set->zstd ? LAM_TET_ZSTD : LAM_TET_RAW };
	memcpy(row->position, chunk.position, sizeof row->position);
	return row->stored_size;
}

static void make_chunk(void *context, size_t i, int thread)
{
	lam_tet_writer *w = context;
	const lam_tensor *as = &w->set->as;
	lam_chunk chunk = lam_grid_chunk(as, w->set->chunk, w->next + i);
	uint8_t *slot = (uint8_t *)w->slots.data + i * w->slot_size;
	uint8_t *raw = slot + w->slot_size - w->chunk_size;
	uint8_t *from = (uint8_t *)w->batch.data + (start_of(w->set, chunk.index) - w->batch_start);
	lam_box_copy(lam_dense(raw, as->rank, chunk.extent, NULL),
		     lam_dense(from, as->rank, as->shape, NULL), as->rank, chunk.extent,
		     as->type->bytes);
	if (!w->set->zstd)
		return;
	if (!w->compressors[thread] && !(w->compressors[thread] = ZSTD_createCCtx()))
		lam_cli_out_of_memory();
	w->stored[i] = ZSTD_compressCCtx(w->compressors[thread], slot, (size_t)(raw - slot), raw,
					 chunk.size, ZSTD_CLEVEL_DEFAULT);
	if (ZSTD_isError(w->stored[i])) /* there is room for the worst case */
		lam_cli_out_of_memory();
}

static bool write_batch(lam_tet_writer *w, lam_err *err)
{
	w->chunk_size = lam_grid_chunk(&w->set->as, w->set->chunk, 0).size;
	w->slot_size = w->chunk_size + (w->set->zstd ? ZSTD_compressBound(w->chunk_size) : 0);
	if (!w->pool)
		w->pool = lam_pool_start(0);
	while (w->next < w->batch_end) {
		size_t group = LAM_MIN(w->batch_end - w->next, MAX_GROUP);
		group = LAM_MIN(group, lam_ceil_div(BATCH, w->chunk_size));
		uint8_t *slots = lam_scratch_reserve(&w->slots, group * w->slot_size, err);
		if (!slots)
			return false;
		lam_pool_run(w->pool, group, make_chunk, w);
		for (size_t i = 0; i < group; i++)
			if (!lam_tet_sink_put(&w->sink, slots + i * w->slot_size,
					      add_row(w, w->sink.size, w->stored[i]), err))
				return false;
	}
	return true;
}

static bool start_batch(lam_tet_writer *w, lam_err *err)
{
	size_t band = lam_grid_band(&w->set->as, w->set->chunk);
	size_t bands = lam_ceil_div(BATCH, start_of(w->set, band));
	w->batch_start = w->taken;
	w->batch_end = LAM_MIN(w->next + bands * band, w->set->chunks);
	return lam_scratch_reserve(&w->batch, start_of(w->set, w->batch_end) - w->taken, err);
}

/* Moves on to the next dataset that has values, which `set` may already be. */
static bool start_dataset(lam_tet_writer *w, lam_err *err)
{
	for (; w->set < w->end && !w->set->chunks; w->set++)
		lam_tet_sink_end_dataset(&w->sink);
	if (w->set == w->end)
		return true;
	size_t alignment = w->set->alignment ? w->set->alignment : w->set->as.type->bytes;
	uint64_t offset = w->set->zstd ? w->sink.size : lam_round_up(w->sink.size, alignment);
	w->taken = w->next = 0;
	w->batch_end = w->set->chunks;
	if (!lam_tet_sink_put(&w->sink, NULL, offset - w->sink.size, err))
		return false;
	if (!goes_straight(w->set))
		return start_batch(w, err);
	while (w->next < w->set->chunks)
		offset += add_row(w, offset, 0);
	return true;
}

/* Takes bytes that reach no further than the batch. */
static bool take(lam_tet_writer *w, const void *bytes, size_t size, lam_err *err)
{
	if (!goes_straight(w->set))
		memcpy((uint8_t *)w->batch.data + (w->taken - w->batch_start), bytes, size);
	else if (!lam_tet_sink_put(&w->sink, bytes, size, err))
		return false;
	if ((w->taken += size) < start_of(w->set, w->batch_end))
		return true;
	if (!goes_straight(w->set) && !write_batch(w, err))
		return false;
	if (w->next < w->set->chunks)
		return start_batch(w, err);
	lam_tet_sink_end_dataset(&w->sink);
	w->set++;
	return start_dataset(w, err);
}

bool lam_tet_write(lam_tet_writer *w, const void *bytes, size_t size, lam_err *err)
{
	for (size_t done = 0, n; done < size; done += n) {
		assert(w->set < w->end);
		n = LAM_MIN(size - done, start_of(w->set, w->batch_end) - w->taken);
		if (!take(w, (const uint8_t *)bytes + done, n, err))
			return false;
	}
	return true;
}

static bool complete(lam_tet_dataset *set, lam_err *err)
{
	lam_tensor *as = &set->as;
	if (as->rank == 0)
		as->shape[as->rank++] = 1;
	as->count = lam_volume(as->rank, as->shape);
	for (int d = 0; d < as->rank; d++)
		if (!set->chunk[d] || set->chunk[d] > as->shape[d])
			set->chunk[d] = LAM_MAX(as->shape[d], 1);
	set->chunks = lam_grid_counts(as, set->chunk, (size_t[LAM_MAX_RANK]){ 0 });
	return !set->zstd || !set->chunks ||
	       lam_chunk_fits(lam_grid_chunk(as, set->chunk, 0).size, err) ||
	       lam_fail_within(err, "a chunk of %s", as->name);
}

lam_tet_writer *lam_tet_writer_open(const char *path, const lam_tet_dataset *datasets, size_t count,
				    lam_err *err)
{
	lam_tet_writer *w = lam_alloc(1, sizeof *w);
	w->set = w->datasets = lam_alloc(count, sizeof *datasets);
	w->end = w->set + count;
	bool ok = true;
	for (size_t i = 0; ok && i < count; i++) {
		w->datasets[i] = datasets[i];
		ok = complete(&w->datasets[i], err);
	}
	if (ok && lam_tet_sink_open(&w->sink, path, w->datasets, count, err) &&
	    start_dataset(w, err))
		return w;
	lam_tet_writer_close(w);
	return NULL;
}

bool lam_tet_commit(lam_tet_writer *w, lam_err *err)
{
	assert(w->set == w->end);
	return lam_tet_sink_commit(&w->sink, err);
}

void lam_tet_writer_close(lam_tet_writer *w)
{
	if (!w)
		return;
	for (int i = 0; w->pool && i < lam_pool_size(w->pool); i++)
		ZSTD_freeCCtx(w->compressors[i]);
	lam_pool_stop(w->pool);
	lam_scratch_free(&w->batch);
	lam_scratch_free(&w->slots);
	lam_tet_sink_close(&w->sink);
	free(w->datasets);
	free(w);
}
