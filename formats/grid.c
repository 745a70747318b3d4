#include "formats/grid.h"

/* Past these, chunks of one band share slots, which costs time but no more room. */
#define MAX_SLOTS ((size_t)1 << 22)
#define MAX_ROOM ((size_t)64 << 30)

size_t lam_grid_counts(const lam_tensor *tensor, const size_t *chunk_shape, size_t *counts)
{
	for (int d = 0; d < tensor->rank; d++)
		counts[d] = lam_ceil_div(tensor->shape[d], chunk_shape[d]);
	return lam_volume(tensor->rank, counts);
}

lam_chunk lam_grid_chunk(const lam_tensor *tensor, const size_t *chunk_shape, size_t index)
{
	lam_chunk chunk = { index };
	size_t counts[LAM_MAX_RANK];
	lam_grid_counts(tensor, chunk_shape, counts);
	lam_unravel(tensor->rank, counts, index, chunk.position);
	for (int d = 0; d < tensor->rank; d++) {
		chunk.start[d] = chunk.position[d] * chunk_shape[d];
		chunk.extent[d] = LAM_MIN(chunk_shape[d], tensor->shape[d] - chunk.start[d]);
	}
	chunk.size = lam_volume(tensor->rank, chunk.extent) * tensor->type->bytes;
	return chunk;
}

size_t lam_grid_band(const lam_tensor *tensor, const size_t *chunk_shape)
{
	size_t band = 1;
	bool thick = false; /* along an earlier axis */
	for (int d = 0; d < tensor->rank; d++) {
		if (thick)
			band *= lam_ceil_div(tensor->shape[d], chunk_shape[d]);
		thick |= chunk_shape[d] > 1 && tensor->shape[d] > 1;
	}
	return band;
}

void lam_grid_runs(const lam_tensor *tensor, size_t size, size_t *chunk_shape)
{
	size_t room = size / tensor->type->bytes;
	for (int d = tensor->rank - 1; d >= 0; d--) {
		chunk_shape[d] = LAM_MAX(LAM_MIN(tensor->shape[d], room), 1);
		room /= chunk_shape[d];
	}
}

/* The bytes of the largest decoded chunk, or SIZE_MAX. */
static size_t full_size(const lam_tensor *tensor)
{
	const lam_grid *grid = tensor->private;
	if (grid->clipped)
		return lam_grid_chunk(tensor, grid->chunk, 0).size;
	return lam_volume(2,
			  (size_t[]){ lam_volume(tensor->rank, grid->chunk), tensor->type->bytes });
}

bool lam_chunk_fits(size_t size, lam_err *err)
{
	return size <= LAM_MAX_CHUNK ||
	       lam_fail(err, "decodes to more than the limit of %zu GiB", LAM_MAX_CHUNK >> 30);
}

void *lam_chunk_room(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const lam_grid *grid = tensor->private;
	lam_chunk_cache *cache = tensor->source->chunks;
	size_t size = full_size(tensor);
	if (!lam_chunk_fits(size, err))
		return NULL;
	if (cache->tensor != tensor) {
		cache->tensor = NULL;
		cache->slots = LAM_MIN(lam_grid_band(tensor, grid->chunk),
				       LAM_MIN(MAX_SLOTS, MAX_ROOM / size));
		if (!lam_scratch_reserve(&cache->room, cache->slots * size, err))
			return NULL;
		free(cache->held);
		cache->held = lam_alloc(cache->slots, sizeof *cache->held);
		cache->tensor = tensor;
	}
	size_t slot = chunk->index % cache->slots;
	uint8_t *room = (uint8_t *)cache->room.data + slot * size;
	cache->held[slot] = chunk->index + 1;
	chunk->values = room;
	return room;
}

bool lam_chunk_keep(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const void *values = chunk->values;
	void *room = lam_chunk_room(tensor, chunk, err);
	return room && (room == values || memcpy(room, values, chunk->size));
}

void lam_chunk_cache_free(lam_chunk_cache *cache)
{
	free(cache->held);
	lam_scratch_free(&cache->room);
	lam_scratch_free(&cache->spare[0]);
	lam_scratch_free(&cache->spare[1]);
}

/* Finds the chunk at a position in the grid, in the cache or else through the format. */
static bool find(const lam_tensor *tensor, const size_t *position, lam_chunk *chunk, lam_err *err)
{
	const lam_grid *grid = tensor->private;
	lam_chunk_cache *cache = tensor->source->chunks;
	size_t counts[LAM_MAX_RANK];
	lam_grid_counts(tensor, grid->chunk, counts);
	*chunk = lam_grid_chunk(tensor, grid->chunk, lam_ravel(tensor->rank, counts, position));
	if (!grid->clipped)
		chunk->size = full_size(tensor);

	if (cache->tensor == tensor && cache->held[chunk->index % cache->slots] == chunk->index + 1)
		return lam_chunk_room(tensor, chunk, err) != NULL;
	if (grid->fetch(tensor, chunk, err))
		return true;
	cache->tensor = NULL; /* a slot may be half filled */
	return lam_fail_within(err, "%s: %s, chunk %zu", tensor->source->path, tensor->name,
			       chunk->index);
}

/* Copies the part of a box that one chunk holds. */
static void copy_overlap(const lam_tensor *tensor, const lam_chunk *chunk, const size_t *start,
			 const size_t *extent, void *out)
{
	const lam_grid *grid = tensor->private;
	size_t size = tensor->type->bytes, overlap[LAM_MAX_RANK];
	lam_strided to = lam_dense(out, tensor->rank, extent, NULL);
	lam_strided from = { (uint8_t *)grid->fill };
	if (chunk->values)
		from = lam_dense(chunk->values, tensor->rank,
				 grid->clipped ? chunk->extent : grid->chunk, grid->order);
	for (int d = 0; d < tensor->rank; d++) {
		size_t low = LAM_MAX(start[d], chunk->start[d]);
		overlap[d] =
			LAM_MIN(start[d] + extent[d], chunk->start[d] + chunk->extent[d]) - low;
		to.data += (low - start[d]) * to.stride[d] * size;
		from.data += (low - chunk->start[d]) * from.stride[d] * size;
	}
	lam_box_copy(to, from, tensor->rank, overlap, size);
}

static bool read_box(const lam_tensor *tensor, const size_t *start, const size_t *extent, void *out,
		     lam_err *err)
{
	const lam_grid *grid = tensor->private;
	size_t touched[LAM_MAX_RANK], position[LAM_MAX_RANK];
	for (int d = 0; d < tensor->rank; d++)
		touched[d] =
			(start[d] + extent[d] - 1) / grid->chunk[d] - start[d] / grid->chunk[d] + 1;
	for (size_t i = 0, n = lam_volume(tensor->rank, touched); i < n; i++) {
		lam_unravel(tensor->rank, touched, i, position);
		for (int d = 0; d < tensor->rank; d++)
			position[d] += start[d] / grid->chunk[d];
		lam_chunk chunk;
		if (!find(tensor, position, &chunk, err))
			return false;
		copy_overlap(tensor, &chunk, start, extent, out);
	}
	return true;
}

/* The largest box at the head of a run. */
static void leading_box(const lam_tensor *tensor, size_t first, size_t count, size_t *start,
			size_t *extent)
{
	lam_unravel(tensor->rank, tensor->shape, first, start);
	for (int d = tensor->rank - 1; d >= 0; d--) {
		extent[d] = LAM_MAX(LAM_MIN(tensor->shape[d] - start[d], count), 1);
		count = start[d] == 0 ? count / tensor->shape[d] : 0;
	}
}

static inline void swap_each(uint8_t *values, size_t count, size_t size)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t value = 0;
		memcpy(&value, values + i * size, size);
		value = __builtin_bswap64(value) >> (64 - 8 * size);
		memcpy(values + i * size, &value, size);
	}
}

static void swap_bytes(void *values, size_t count, size_t size)
{
	if (size == 2)
		swap_each(values, count, 2);
	else if (size == 4)
		swap_each(values, count, 4);
	else if (size == 8)
		swap_each(values, count, 8);
}

bool lam_grid_read(const lam_tensor *tensor, size_t first, size_t count, void *out, lam_err *err)
{
	const lam_grid *grid = tensor->private;
	if (grid->compute)
		return grid->compute(tensor, first, count, out, err);
	size_t size = tensor->type->bytes, start[LAM_MAX_RANK], extent[LAM_MAX_RANK] = { 0 };
	for (size_t done = 0; done < count; done += lam_volume(tensor->rank, extent)) {
		leading_box(tensor, first + done, count - done, start, extent);
		if (!read_box(tensor, start, extent, (uint8_t *)out + done * size, err))
			return false;
	}
	if (grid->big_endian)
		swap_bytes(out, count, size);
	return true;
}

static bool chunks_are_runs(const lam_tensor *tensor)
{
	const lam_grid *grid = tensor->private;
	if (grid->compute)
		return false;
	for (int d = 1; d < tensor->rank; d++)
		if (!grid->clipped && grid->chunk[d] > tensor->shape[d])
			return false;
	return !grid->order && !grid->big_endian && lam_grid_band(tensor, grid->chunk) == 1;
}

bool lam_tensor_peek(const lam_tensor *tensor, size_t first, const void **values, size_t *count,
		     lam_err *err)
{
	size_t size = tensor->type->bytes, position[LAM_MAX_RANK];
	*count = 0;
	if (tensor->data && !tensor->panels && tensor->type->block == 1) {
		*values = tensor->data + first * size;
		*count = tensor->count - first;
	}
	if (tensor->data || tensor->source->format->read != lam_grid_read ||
	    !chunks_are_runs(tensor))
		return true;

	const lam_grid *grid = tensor->private;
	lam_unravel(tensor->rank, tensor->shape, first, position);
	for (int d = 0; d < tensor->rank; d++)
		position[d] /= grid->chunk[d];
	lam_chunk chunk;
	if (!find(tensor, position, &chunk, err))
		return false;
	if (chunk.values) {
		size_t skipped = first - lam_ravel(tensor->rank, tensor->shape, chunk.start);
		*values = chunk.values + skipped * size;
		*count = lam_volume(tensor->rank, chunk.extent) - skipped;
	}
	return true;
}
