/* encode.h: a model's tensors into the bytes that a packed model stores, on all threads. */
#pragma once

#include "formats/packed.h"

/* One tensor's way into the file. */
typedef struct {
	const lam_tensor *from;
	const lam_type *type; /* its own, or with `panels` one that the kernels quantize to */
	bool panels;
	bool transpose; /* it is stored [inputs, outputs], and its panels are the other way round */
} lam_pack_step;

/* The tensor as the file will have it. */
lam_tensor lam_pack_result(const lam_pack_step *step);

/* `path` is for the progress line, and 0 threads is one per usable CPU. */
bool lam_pack_encode(const lam_pack_step *steps, size_t count, lam_packed_writer *writer,
		     const char *path, int threads, lam_err *err);
