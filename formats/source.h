/* source.h: any container, opened as a list of named tensors.
 *
 * A format is known by its content, and is one row in the table in source.c. Opening reads
 * headers only, and checks every extent and offset, so that users of a tensor need not. */
#pragma once

#include "base/file.h"
#include "base/lines.h"
#include "base/mem.h"
#include "base/types.h"

enum { LAM_MAX_RANK = 8, LAM_MAX_TENSORS = 1 << 20, LAM_MAX_NAME = 1024 };

typedef struct lam_source lam_source;

typedef struct {
	const char *name;
	const lam_type *type;
	int rank;
	size_t shape[LAM_MAX_RANK]; /* slowest axis first, as in NumPy; blocks run along the last */
	size_t count;		    /* of values: the product of the shape */

	/* Set where the values lie in `file` as one little-endian run, at any alignment: row-major,
	 * or with `panels` each matrix of the last two axes in kernel order (base/panels.h). */
	const uint8_t *data;
	const lam_file *file;
	uint64_t offset; /* of `data` in `file` */
	bool panels;

	const lam_source *source;
	void *private; /* the format's own */
} lam_tensor;

typedef struct {
	const char *name; /* "gguf", "safetensors", "tet", ... */
	/* `file` is the mapped path, or NULL if the path is a folder. */
	bool (*recognizes)(const char *path, const lam_file *file);
	bool (*open)(lam_source *source, const lam_file *file, lam_err *err);
	/* Optional: serves lam_tensor_read for tensors without `data`. */
	bool (*read)(const lam_tensor *tensor, size_t first, size_t count, void *out, lam_err *err);
	/* Optional: serves lam_source_companion. */
	bool (*companion)(lam_source *source, const char *name, lam_str *out, lam_err *err);
	/* Optional: releases what is neither in the arena nor a file, even if `open` failed. */
	void (*close)(lam_source *source);
} lam_format_row;

struct lam_source {
	const char *path; /* for messages */
	const lam_format_row *format;
	lam_tensor *tensors; /* in the container's order */
	size_t count;
	/* The metadata (gguf.h) of a GGUF, or of a model packed from one. */
	const struct lam_gguf *gguf;
	uint64_t id;	  /* what a packed model gives as its lam_source_id; otherwise 0 */
	lam_file **files; /* every file mapped so far */
	size_t file_count;
	lam_lines *faults;     /* set while lam_source_survey opens it */
	lam_lines passed_over; /* what is not listed, such as an array of strings, and why */
	struct lam_chunk_cache *chunks; /* grid.h */
	lam_arena arena;
	void *private; /* the format's own */

	size_t tensor_capacity, file_capacity;
	const lam_tensor **by_name; /* sorted, once the source is open */
};

/* Takes a file, a folder, or "-". */
lam_source *lam_source_open(const char *path, lam_err *err);
void lam_source_close(lam_source *source); /* takes NULL */

/* Also opens a container whose tensors are cut short, misplaced or overlapping, and adds a line to
 * `faults` for each such damage. A tensor that is cut short has no `data` and cannot be read. */
lam_source *lam_source_survey(const char *path, lam_lines *faults, lam_err *err);

/* lam_file_open, except that it stops early on a pipe that is in none of the formats. */
lam_file *lam_source_file_open(const char *path, lam_err *err);

/* Returns NULL if there is none. A format's `open` cannot use it yet. */
const lam_tensor *lam_source_find(const lam_source *source, const char *name);

/* Fails, saying why, for a source without tensors, such as a folder of PyTorch pickles. */
bool lam_source_need_tensors(const lam_source *source, lam_err *err);

/* Fails if writing to `output` would replace a file of a folder of arrays. */
bool lam_source_spare(const lam_source *source, const char *output, lam_err *err);

/* A file that travels with a model's weights, such as config.json: from its folder, or from inside
 * a packed model. It lasts as long as the source. Where there is none, out->data is NULL. */
bool lam_source_companion(lam_source *source, const char *name, lam_str *out, lam_err *err);

/* What the stages of a pipeline compare, to tell that they have the same model: a digest of the
 * tensors' names, types and shapes and of a few samples of their bytes. It is cheap, and the same
 * for a copy, a split GGUF and its packed form. It is 0 without tensors. It is no content hash. */
uint64_t lam_source_id(const lam_source *source);

typedef struct {
	char text[LAM_MAX_RANK * 22 + 3];
} lam_shape_words;

/* For messages: "[2, 3]". */
lam_shape_words lam_shape_text_of(const size_t *shape, int rank);

/* The bytes that the values take, in `file` if they lie there. */
size_t lam_tensor_size(const lam_tensor *tensor);

/* Fails if so many of its values could only be fill, far more than its files hold. */
bool lam_tensor_may_read(const lam_tensor *tensor, size_t count, lam_err *err);

/* Copies a row-major run of values, little-endian and in the tensor's own type. `first` and
 * `count` are multiples of its block. Threads may share a tensor only if it has `data`. */
bool lam_tensor_read(const lam_tensor *tensor, size_t first, size_t count, void *out, lam_err *err);

/* The same for any run, decoded. */
bool lam_tensor_read_f32(const lam_tensor *tensor, size_t first, size_t count, float *out,
			 lam_err *err);

/* For formats: lam_folder_map, for a file that the source then owns. */
bool lam_source_map(lam_source *source, const char *path, const lam_file **out, lam_err *err);

/* Copies a tensor whose name, type, rank and shape are set, and works out `count`. Given a `file`,
 * it checks that the values fit there from `offset` on, and sets `data`. */
bool lam_source_add(lam_source *source, lam_tensor tensor, uint64_t offset, lam_err *err);

/* The part of lam_source_add that checks the shape and works out `count`. */
bool lam_tensor_measure(lam_tensor *tensor, lam_err *err);

/* A name for the tensor that a file holds: the file's own, less .gz and one more extension; or
 * "data" for standard input. */
const char *lam_source_stem(lam_source *source, const char *path);

/* Takes the failure in `err` for damage that a survey lists: returns true in one, else false. */
bool lam_source_tolerate(lam_source *source, const lam_err *err);

/* Fails if two tensors from the `first` on, which all lie in one file, share bytes. */
bool lam_source_check_overlap(lam_source *source, size_t first, lam_err *err);

extern const lam_format_row lam_gguf_format, lam_safetensors_format, lam_stream_format,
	lam_npy_format, lam_bst1_format, lam_bst1_folder_format, lam_tet_format, lam_zarr_format,
	lam_hdf5_format, lam_netcdf_format;
