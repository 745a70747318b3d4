#include <errno.h>
#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "formats/cbor.h"
#include "formats/frame.h"

void lam_stream_begin(int fd)
{
	fcntl(fd, F_SETPIPE_SZ, 1 << 20); /* the most that Linux grants anyone; failure is fine */
}

static void put_opening(lam_buffer *out, size_t pairs)
{
	lam_cbor_put(out, LAM_CBOR_TAG, LAM_TAG_CBOR);
	lam_cbor_put(out, LAM_CBOR_MAP, pairs + 1);
	lam_cbor_put_pair(out, "lamina", LAM_CBOR_UINT, LAM_STREAM_VERSION);
}

static void put_fields(lam_buffer *out, const lam_frame *frame)
{
	put_opening(out, 11);
	lam_cbor_put_text(out, "tensor");
	lam_cbor_put_text(out, frame->tensor);
	lam_cbor_put_pair(out, "layer", LAM_CBOR_UINT, (uint64_t)frame->layer);
	lam_cbor_put_pair(out, "model", LAM_CBOR_UINT, frame->model);
	lam_cbor_put_pair(out, "context", LAM_CBOR_UINT, frame->context);
	lam_cbor_put_pair(out, "position", LAM_CBOR_UINT, frame->position);
	lam_cbor_put_pair(out, "tokens", LAM_CBOR_ARRAY, frame->token_count);
	for (size_t i = 0; i < frame->token_count; i++)
		lam_cbor_put(out, LAM_CBOR_UINT, (uint64_t)frame->tokens[i]);
	lam_cbor_put_pair(out, "drafts", LAM_CBOR_UINT, frame->drafts);
	lam_cbor_put_pair(out, "continues", LAM_CBOR_BOOL, frame->continues);
	lam_cbor_put_pair(out, "more", LAM_CBOR_BOOL, frame->more);
}

/* Ends where the values start. */
static void put_data_head(lam_buffer *out, const lam_frame *frame, size_t padding)
{
	static const char zeros[2 * LAM_FRAME_ALIGNMENT];
	lam_cbor_put_text(out, "pad");
	lam_cbor_put_string(out, LAM_CBOR_BYTES, (lam_str){ zeros, padding });
	lam_cbor_put_pair(out, "data", LAM_CBOR_TAG, LAM_TAG_ARRAY);
	lam_cbor_put(out, LAM_CBOR_ARRAY, 2);
	lam_cbor_put(out, LAM_CBOR_ARRAY, 2);
	lam_cbor_put(out, LAM_CBOR_UINT, frame->rows);
	lam_cbor_put(out, LAM_CBOR_UINT, frame->width);
	lam_cbor_put(out, LAM_CBOR_TAG, LAM_TAG_F32);
	lam_cbor_put(out, LAM_CBOR_BYTES, frame->rows * frame->width * sizeof(float));
}

/* In one call where it can, so that the reader wakes once. Releases the head. */
static bool send(int fd, const char *name, lam_buffer head, lam_str body, lam_err *err)
{
	struct iovec parts[] = { { head.data, head.size }, { (void *)body.data, body.size } };
	ssize_t sent = TEMP_FAILURE_RETRY(writev(fd, parts, 2));
	bool ok = sent >= 0 || lam_fail_errno(err, name);
	for (size_t i = 0, done = (size_t)sent; ok && i < 2; i++) {
		size_t n = LAM_MIN(done, parts[i].iov_len);
		if (n < parts[i].iov_len)
			ok = lam_write(fd, name, (char *)parts[i].iov_base + n,
				       parts[i].iov_len - n, err);
		done -= n;
	}
	free(head.data);
	return ok;
}

bool lam_stream_write(int fd, const char *name, const lam_frame *frame, lam_err *err)
{
	enum { LEAST_PADDING = 24 }; /* from here to 255 bytes, a string's head has one length */
	lam_buffer head = { 0 };
	put_fields(&head, frame);
	size_t fields = head.size;
	put_data_head(&head, frame, LEAST_PADDING);
	size_t missing = lam_round_up(head.size, LAM_FRAME_ALIGNMENT) - head.size;
	head.size = fields;
	put_data_head(&head, frame, LEAST_PADDING + missing);

	lam_str values = { (const char *)frame->data, frame->rows * frame->width * sizeof(float) };
	return send(fd, name, head, values, err);
}

bool lam_stream_end(int fd, const char *name, lam_err *err)
{
	lam_buffer mark = { 0 };
	put_opening(&mark, 1);
	lam_cbor_put_pair(&mark, "end", LAM_CBOR_BOOL, true);
	return send(fd, name, mark, (lam_str){ 0 }, err);
}
