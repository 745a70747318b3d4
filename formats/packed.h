/* packed.h: a model in one .tet file, ready to map; lamina-packed(5) has the rest.
 *
 *	token_embd.weight     u8 [30081024]   a matrix, as panels (base/panels.h)
 *	output_norm.weight    f32 [576]       anything else, as it was
 *	lamina/metadata.gguf  u8 [1312]       a companion file
 *	lamina/manifest       u8 [19630]      CBOR, with an entry for each dataset before it:
 *
 *	{"version": 1, "id": 4660, "contents": [
 *	  {"name": "token_embd.weight", "digest": h'...', "type": "Q8_0", "shape": [49152, 576],
 *	   "panels": true}, ...
 *	  {"name": "lamina/metadata.gguf", "digest": h'...'}]}
 *
 * Opened as a source, it shows the model's tensors and not these datasets. */
#pragma once

#include "formats/tet.h"

#define LAM_PACKED_PREFIX "lamina/"
#define LAM_PACKED_MANIFEST LAM_PACKED_PREFIX "manifest"
#define LAM_PACKED_METADATA "metadata.gguf" /* the companion that becomes source->gguf */

enum { LAM_PACKED_VERSION = 1 };

bool lam_packed_recognizes(const lam_tet *tet);
bool lam_packed_open(lam_source *source, const lam_tet *tet, lam_err *err);

/* Holds the manifest to the datasets, and with `digests` their bytes to the manifest. Those digests
 * still serve after another program has rewritten the file, and dropped the container's. */
void lam_packed_verify(const lam_tet *tet, bool digests, lam_lines *faults);

typedef struct {
	const char *name;
	lam_str bytes; /* not empty */
} lam_companion;

typedef struct {
	uint64_t id;		   /* what lam_source_id will give */
	const lam_tensor *tensors; /* as they will be stored; none is empty */
	size_t count;
	const lam_companion *companions;
	size_t companion_count;
} lam_packed_model;

typedef struct lam_packed_writer lam_packed_writer;

/* The model must outlast the writer, and the file takes its name only when committed. */
lam_packed_writer *lam_packed_writer_open(const char *path, const lam_packed_model *model,
					  lam_err *err);

/* Takes the tensors' stored bytes in order, in pieces that each lie within one tensor. */
bool lam_packed_write(lam_packed_writer *writer, const void *bytes, size_t size, lam_err *err);

bool lam_packed_commit(lam_packed_writer *writer, lam_err *err);
void lam_packed_writer_close(lam_packed_writer *writer); /* takes NULL */
