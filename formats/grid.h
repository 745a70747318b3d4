/* grid.h: arrays that are stored as a grid of chunks, as in .tet, Zarr, HDF5 and NetCDF.
 *
 * A format says how to fetch one chunk; here any row-major run is put together from them. Decoded
 * chunks are kept for as long as a walk in row-major order comes back to them, so such a walk
 * decodes each once, whatever their shape. A tall band of chunks therefore needs scratch room. */
#pragma once

#include "base/scratch.h"
#include "formats/box.h"

/* The most that one compressed chunk may decode to. */
#define LAM_MAX_CHUNK ((size_t)2 << 30)

bool lam_chunk_fits(size_t size, lam_err *err);

/* One per source, so that memory does not grow with the number of arrays. Zeroed, it is empty. */
typedef struct lam_chunk_cache {
	const lam_tensor *tensor;
	size_t slots;
	size_t *held; /* for each slot, its chunk's index plus one */
	lam_scratch room;
	lam_scratch spare[2]; /* for steps in between */
} lam_chunk_cache;

typedef struct {
	size_t index, position[LAM_MAX_RANK];		  /* in the grid */
	size_t start[LAM_MAX_RANK], extent[LAM_MAX_RANK]; /* in the array, clipped to it */
	size_t size;					  /* bytes, decoded */
	const uint8_t *values; /* what a fetch finds; NULL if the chunk is all fill */
} lam_chunk;

/* The `private` of a tensor whose format reads with lam_grid_read. */
typedef struct {
	size_t chunk[LAM_MAX_RANK]; /* no extent is zero */
	const int *order;	    /* of a chunk's axes, as for lam_dense */
	bool clipped;		    /* chunks at the edges are cut to the array, not padded */
	bool big_endian;	    /* the chunks and the fill */
	uint8_t fill[8];
	/* Sets `values`: to lam_chunk_room, filled in, or to bytes that last until the next. */
	bool (*fetch)(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err);
	/* Or instead of a fetch, for values that are worked out from another grid's: the read. */
	bool (*compute)(const lam_tensor *tensor, size_t first, size_t count, void *out,
			lam_err *err);
	void *private; /* the format's own */
} lam_grid;

/* Gives the number of chunks along each axis, and returns their product as lam_volume does. */
size_t lam_grid_counts(const lam_tensor *tensor, const size_t *chunk_shape, size_t *counts);

/* Describes the chunk with this index, clipped. */
lam_chunk lam_grid_chunk(const lam_tensor *tensor, const size_t *chunk_shape, size_t index);

/* How many consecutive chunks hold one row-major run of the array between them. */
size_t lam_grid_band(const lam_tensor *tensor, const size_t *chunk_shape);

/* The largest chunk shape of at most `size` bytes in which each chunk is a row-major run. */
void lam_grid_runs(const lam_tensor *tensor, size_t size, size_t *chunk_shape);

/* For a fetch: returns room to decode the chunk into, which becomes its `values`; or NULL. */
void *lam_chunk_room(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err);

/* For a fetch: moves the values into that room, unless they are there. */
bool lam_chunk_keep(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err);

void lam_chunk_cache_free(lam_chunk_cache *cache);

bool lam_grid_read(const lam_tensor *tensor, size_t first, size_t count, void *out, lam_err *err);

/* Spares a copy. If the values of any tensor from `first` on lie in memory as they would be read,
 * gives them and their count, good until the source's next read. Otherwise *count is 0. */
bool lam_tensor_peek(const lam_tensor *tensor, size_t first, const void **values, size_t *count,
		     lam_err *err);
