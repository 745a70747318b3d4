/* array.h: one array of a Zarr store, version 2 or 3.
 *
 *	data/zarr.json	{"shape": [100], "data_type": "float32", "chunk_grid": ..., "codecs": ...}
 *	data/c/0	a chunk, padded to full size; or a shard: several chunks, and their index
 *
 * Version 2 has .zarray for zarr.json, and data/0 for data/c/0. A missing chunk is all fill. */
#pragma once

#include "formats/codec.h"
#include "formats/json.h"

typedef struct {
	lam_grid grid; /* first, so that a tensor's `private` is both */
	const char *folder;
	bool prefixed; /* a chunk's key starts with "c" */
	char separator;
	int order[LAM_MAX_RANK];
	lam_codecs codecs;
	const char *unreadable; /* why, if it is */

	bool sharded, index_first, index_has_crc;
	size_t per_file[LAM_MAX_RANK]; /* chunks; 1 unless it is sharded */
} lam_zarr_array;

/* A source's `private`. */
typedef struct {
	lam_file *last;	 /* the file that was mapped last */
	json_t *checked; /* its keys are the shards whose index has passed its checksum */
} lam_zarr_store;

/* Fills in the array and the tensor's type, rank and shape. The type stays NULL if the values are
 * no plain numbers. */
bool lam_zarr_describe(const json_t *metadata, lam_zarr_array *array, lam_tensor *tensor,
		       lam_arena *arena, lam_err *err);

bool lam_zarr_fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err);
