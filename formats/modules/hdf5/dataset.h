/* dataset.h: an HDF5 dataset as a grid.
 *
 * libhdf5 finds the chunks, and we decode them. That spares its copies, and its deflate filter,
 * which grows its buffer for as long as a bomb lasts. It reads whatever else there is. */
#pragma once

#include <hdf5.h>

#include "formats/codec.h"

typedef struct {
	lam_grid grid;	  /* first, so that a tensor's `private` is both */
	const char *path; /* in the file */
	bool chunked;
	bool bare_edges; /* chunks that reach past the shape are not filtered */
	bool mapped;	 /* large chunks are read where they lie */
	lam_codecs codecs;
	const char *unreadable; /* why, if it is */
} lam_hdf5_dataset;

/* A source's `private`. One dataset is open at a time, since each holds caches. */
typedef struct {
	hid_t file, dataset;
	const lam_hdf5_dataset *open;
	lam_scratch stored;
	bool netcdf, has_user_block;
} lam_hdf5;

/* Works out how to read an open dataset, given its properties and the tensor's type and shape. */
void lam_hdf5_plan(lam_source *source, hid_t id, hid_t properties, const lam_tensor *tensor);

/* Fails with what libhdf5 last complained of. */
bool lam_hdf5_fail(lam_err *err);
