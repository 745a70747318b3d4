/* tet.h: tetration's container of named, dense, chunked arrays; lamina-tet(5) has the rest.
 *
 *     0  "TETR" 1 1 0  104 240      version 1, one dataset, no footer, the index and its length
 *    32  64                         the length of the dataset records
 *    40  11 1 2 0  "temperature"    a name of 11 bytes, f32, rank 2,
 *        2 3  2 2                   its shape, and that of its chunks
 *   104  "TIDX" 1 2                 two rows follow
 *   136  0 (0,0)  344 16 16  0      dataset, place in its grid, offset, raw and stored size, codec
 *   240  0 (0,1)  360  8  8  0
 *   344  1 2 4 5  3 6               the chunks, the last one clipped; a JSON footer may follow
 *
 * The format has no checksum. Ours lie behind the last chunk, where other readers do not look, and
 * cover every byte before them. A dataset of digests would show up in everyone's listing, and
 * attributes are allowed on 256 datasets only. */
#pragma once

#include "formats/source.h"

typedef struct {
	/* The name, type, rank and shape. In a parsed one also `count`; and if the values are one
	 * raw run, as in any raw dataset of one chunk, `data`, `file` and `offset`. */
	lam_tensor as;
	size_t chunk[LAM_MAX_RANK]; /* a writer takes zeros as one chunk */

	bool zstd;	  /* for writing */
	size_t alignment; /* for writing: of the first chunk in the file; 0 is a value's size */

	size_t chunks;			 /* parsed: how many there are, */
	const struct lam_tet_row **rows; /* and their rows of the index, in the grid's order */
} lam_tet_dataset;

typedef struct {
	const lam_file *file;
	lam_tet_dataset *datasets;
	size_t count;
	size_t chunks;	 /* of all datasets */
	size_t payloads; /* where the index ends */
	lam_str footer;	 /* its JSON; without one, empty and at the file's end */
	uint32_t footer_version;
} lam_tet;

/* The path of a file; or for a package, a folder NAME.tet.d, that of its current generation. */
const char *lam_tet_resolve(const char *path, lam_arena *arena);

/* Reads and checks the records and the index. It touches no chunk, nor the footer's JSON, so the
 * values of a file whose footer is damaged can still be had. */
bool lam_tet_parse(lam_tet *tet, const lam_file *file, lam_arena *arena, lam_err *err);

/* Checks all else too: that no chunks overlap, that each decodes, the limits on the footer, and
 * our digests if it has them. Adds a line for each fault, naming the dataset. Returns whether it
 * has digests. */
bool lam_tet_verify(const lam_tet *tet, lam_lines *faults);

/* The type itself if .tet has it, or else one that it has and that holds every value. */
const lam_type *lam_tet_widen(const lam_type *type);

typedef struct lam_tet_writer lam_tet_writer;

/* Starts a file that takes its name only when committed (base/output.h). The names must outlast
 * the writer. A dataset of rank 0 is stored with the shape [1]. */
lam_tet_writer *lam_tet_writer_open(const char *path, const lam_tet_dataset *datasets, size_t count,
				    lam_err *err);

/* Takes the next bytes, in pieces of any size: the first dataset's values in row-major order, then
 * the second's, and so on. */
bool lam_tet_write(lam_tet_writer *writer, const void *bytes, size_t size, lam_err *err);

bool lam_tet_commit(lam_tet_writer *writer, lam_err *err);
void lam_tet_writer_close(lam_tet_writer *writer); /* takes NULL */

typedef struct {
	bool zstd;
	int rank;		    /* of `chunk`; 0 leaves the shape to us */
	size_t chunk[LAM_MAX_RANK]; /* along the first axes; any others stay whole */
} lam_tet_options;

/* Reads a chunk shape such as "64,64" or "64x64". */
bool lam_tet_parse_chunk(const char *text, lam_tet_options *options, lam_err *err);

/* Writes every tensor of a source as an ordinary dataset, widened, and shows progress. */
bool lam_tet_pack(const lam_source *source, const char *path, const lam_tet_options *options,
		  lam_err *err);
