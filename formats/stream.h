/* stream.h: tensors between processes, as a CBOR sequence. lamina-stream(5) defines the keys.
 *
 * A step is a run of frames with the same position and tokens. A mark follows the last step, so
 * that a reader can tell a stream that ended from one that was cut. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/err.h"
#include "base/str.h"

enum { LAM_HEAD_LAYER = 999 }; /* where the final norm and the logits count as lying */

typedef struct {
	const char *tensor; /* a dump's label: "output" for the hidden state, "logits" */
	int layer;
	uint64_t model; /* lam_source_id */
	size_t context; /* how many positions the model can hold */

	size_t position;       /* of tokens[0]; one that is below the last step's end rewinds */
	const int32_t *tokens; /* drafts included */
	size_t token_count;
	size_t drafts;	/* how many of the last tokens are drafts */
	bool continues; /* the line of ids goes on in the next step: nobody samples yet */
	bool more;	/* another frame of this step follows */

	size_t rows, width; /* the rows belong to the last `rows` tokens */
	const float *data;  /* a reader's is aligned to 64 bytes */
} lam_frame;

/* Fails, saying which layers are missing, for any other tensor. `name` is the stream's. */
bool lam_frame_need_logits(const lam_frame *frame, const char *name, lam_err *err);

typedef struct lam_stream_reader lam_stream_reader;

/* `name` is for messages. The descriptor stays the caller's. */
lam_stream_reader *lam_stream_reader_open(int fd, const char *name);
void lam_stream_reader_close(lam_stream_reader *reader); /* takes NULL */

/* Waits for one frame, and never for more. *frame lasts until the next call, and is NULL after the
 * end mark. A stream without that mark, an empty one too, is an error. */
bool lam_stream_read(lam_stream_reader *reader, const lam_frame **frame, lam_err *err);

/* The last frame or end mark as it came, and where within those bytes the frame's values lie. */
lam_str lam_stream_last_bytes(const lam_stream_reader *reader, size_t *values_at);

/* Whether bytes start as a stream does. */
bool lam_stream_recognizes(lam_str bytes);

/* Widens a pipe, so that a frame of logits crosses it in one go. Call it before writing. */
void lam_stream_begin(int fd);
bool lam_stream_write(int fd, const char *name, const lam_frame *frame, lam_err *err);
bool lam_stream_end(int fd, const char *name, lam_err *err);
