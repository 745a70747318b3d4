/* sink.h: the bytes of a .tet file on their way out, around the chunks that write.c makes. */
#pragma once

#include <xxhash.h>

#include "base/output.h"
#include "formats/tet/layout.h"

typedef struct {
	lam_output *output;
	int fd;		  /* the output's; or a temporary file, if that cannot seek */
	uint8_t *front;	  /* all up to the end of the index, which is written last */
	lam_tet_row *row; /* the next to fill in */
	uint64_t size;	  /* so far */
	lam_pages buffer;
	XXH3_state_t *hash;
	lam_tet_digest *digests;
	size_t digest_count;
} lam_tet_sink;

/* The datasets have rank 1 at least, and their `chunk` and `chunks` are set. */
bool lam_tet_sink_open(lam_tet_sink *sink, const char *path, const lam_tet_dataset *datasets,
		       size_t count, lam_err *err);

/* `bytes` may be NULL for zeros. */
bool lam_tet_sink_put(lam_tet_sink *sink, const void *bytes, size_t size, lam_err *err);

void lam_tet_sink_end_dataset(lam_tet_sink *sink);
bool lam_tet_sink_commit(lam_tet_sink *sink, lam_err *err);
void lam_tet_sink_close(lam_tet_sink *sink);
