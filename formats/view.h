/* view.h: a tensor, or a NumPy-style slice of one, walked in slabs of plain numbers. */
#pragma once

#include "base/progress.h"
#include "formats/source.h"

typedef struct {
	/* The name, rank, shape and count are the slice's. The type is that of the slabs: it starts
	 * as the tensor's own, or F32 for blocks. It may be set to F32 or a wider integer. */
	lam_tensor as;
	const lam_tensor *of;
	size_t first;			/* the index in `of` of the first value */
	ptrdiff_t stride[LAM_MAX_RANK]; /* likewise in values */
	lam_progress *progress;		/* counts values; or NULL */
} lam_view;

lam_view lam_view_of(const lam_tensor *tensor);

/* Narrows a view by what would stand between NumPy's brackets: "2, ..., -8:, ::2". */
bool lam_view_slice(lam_view *view, const char *slice, lam_err *err);

/* Takes the next `count` values, which need not be aligned. */
typedef bool lam_slab_visit(void *context, const void *values, size_t count, lam_err *err);

/* Hands over all values in row-major order. It reads only the blocks and chunks that hold them. */
bool lam_view_walk(const lam_view *view, lam_slab_visit *visit, void *context, lam_err *err);

/* Writes the bytes of all values. */
bool lam_view_write(const lam_view *view, int fd, const char *name, lam_err *err);
