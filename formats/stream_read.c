/* stream_read.c: first gathers one whole CBOR item, then reads it as a frame. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/mem.h"
#include "formats/cbor.h"
#include "formats/frame.h"
#include "formats/mistakes.h"

enum { MAX_LABEL = 63, MAX_ITEMS = 1 << 24, READ_AHEAD = 4096, MAX_POSITION = INT32_MAX };
#define MAX_FRAME ((size_t)1 << 32)

struct lam_stream_reader {
	int fd;
	char *name;
	lam_pages buffer; /* the current item, and then what has come of the next */
	size_t item_size, filled;
	size_t frames;
	bool ended;

	lam_frame frame;
	char label[MAX_LABEL + 1];
	int32_t *tokens;
	size_t token_capacity;
	size_t values_at;
	lam_pages aligned; /* for the values of a writer that does not pad */
};

/* What an item says besides the frame's own fields. */
typedef struct {
	uint64_t version;
	bool end;
	lam_str label, values;
} extras;

bool lam_stream_recognizes(lam_str bytes)
{
	lam_cursor c = lam_cursor_on(bytes);
	return lam_cbor_take(&c, LAM_CBOR_TAG) == LAM_TAG_CBOR;
}

bool lam_frame_need_logits(const lam_frame *frame, const char *name, lam_err *err)
{
	return strcmp(frame->tensor, "logits") == 0 ||
	       lam_fail(err,
			"%s: holds layer %d's %s, not logits: layer-run --layers %zu: must come "
			"before",
			name, frame->layer, frame->tensor, (size_t)frame->layer + 1);
}

lam_stream_reader *lam_stream_reader_open(int fd, const char *name)
{
	lam_stream_reader *r = lam_alloc(1, sizeof *r);
	r->fd = fd;
	r->name = lam_format("%s", name);
	lam_pages_reserve(&r->buffer, READ_AHEAD);
	return r;
}

void lam_stream_reader_close(lam_stream_reader *r)
{
	if (!r)
		return;
	lam_pages_free(&r->buffer);
	lam_pages_free(&r->aligned);
	free(r->tokens);
	free(r->name);
	free(r);
}

lam_str lam_stream_last_bytes(const lam_stream_reader *r, size_t *values_at)
{
	*values_at = r->values_at;
	return (lam_str){ r->buffer.data, r->item_size };
}

/* Reads until the buffer holds `size` bytes. It grows with what comes, not with what is claimed. */
static bool fill(lam_stream_reader *r, size_t size, lam_err *err)
{
	while (r->filled < size) {
		size_t want = LAM_MAX(LAM_MIN(size - r->filled, r->filled + (1 << 20)), READ_AHEAD);
		uint8_t *data = lam_pages_reserve(&r->buffer, r->filled + want);
		ssize_t got = TEMP_FAILURE_RETRY(read(r->fd, data + r->filled, want));
		if (got < 0)
			return lam_fail_errno(err, r->name);
		if (got == 0 && r->filled == 0 && r->frames == 0)
			return lam_fail(err, "%s: the stream is empty", r->name);
		if (got == 0)
			return lam_fail(err, "%s: the stream was cut after %zu frame%s", r->name,
					r->frames, r->frames == 1 ? "" : "s");
		r->filled += (size_t)got;
	}
	return true;
}

static bool refuse_stranger(const lam_stream_reader *r, lam_err *err)
{
	lam_str bytes = { r->buffer.data, r->filled };
	const char *why = lam_mistaken_file(bytes);
	if (isdigit((uint8_t)*bytes.data) || *bytes.data == '@')
		why = "holds token ids, not a stream of tensors: layer-run must come before";
	return lam_fail(err, "%s: %s", r->name, why ? why : "is not a stream of tensors");
}

static bool gather(lam_stream_reader *r, lam_err *err)
{
	r->filled -= r->item_size;
	memmove(r->buffer.data, (uint8_t *)r->buffer.data + r->item_size, r->filled);
	r->item_size = 0;
	if (!fill(r, 1, err))
		return false;
	if (r->frames == 0 && *(uint8_t *)r->buffer.data != 0xd9) /* how LAM_TAG_CBOR starts */
		return refuse_stranger(r, err);

	for (uint64_t items = 1, done = 0; done < items;) {
		lam_cursor c = { (uint8_t *)r->buffer.data + r->item_size,
				 r->filled - r->item_size };
		lam_cbor_item item = lam_cbor_next(&c);
		bool cut = item.kind == LAM_CBOR_CUT;
		items += lam_cbor_children(item);
		done += !cut;
		r->item_size = r->filled - c.left;
		if (item.kind == LAM_CBOR_MALFORMED)
			return lam_fail(err, "%s: frame %zu is not CBOR of definite length",
					r->name, r->frames + 1);
		if (items > MAX_ITEMS || r->item_size > MAX_FRAME ||
		    (cut && item.value > MAX_FRAME - r->item_size))
			return lam_fail(err, "%s: frame %zu claims more than 4 GiB or 2^24 items",
					r->name, r->frames + 1);
		if (cut && !fill(r, r->item_size + item.value, err))
			return false;
	}
	return true;
}

static void expect(lam_cursor *c, lam_cbor_kind kind, uint64_t value)
{
	if (lam_cbor_take(c, kind) != value)
		lam_cursor_fail(c);
}

static size_t take_index(lam_cursor *c)
{
	uint64_t value = lam_cbor_take(c, LAM_CBOR_UINT);
	if (value > MAX_POSITION)
		lam_cursor_fail(c);
	return value & MAX_POSITION;
}

static void take_tokens(lam_stream_reader *r, lam_cursor *c)
{
	size_t count = r->frame.token_count = lam_cbor_take(c, LAM_CBOR_ARRAY);
	r->frame.tokens = r->tokens =
		lam_grow(r->tokens, &r->token_capacity, count, sizeof *r->tokens);
	for (size_t i = 0; i < count; i++)
		r->tokens[i] = (int32_t)take_index(c);
}

static lam_str take_data(lam_frame *frame, lam_cursor *c)
{
	expect(c, LAM_CBOR_TAG, LAM_TAG_ARRAY);
	expect(c, LAM_CBOR_ARRAY, 2);
	expect(c, LAM_CBOR_ARRAY, 2);
	frame->rows = take_index(c);
	frame->width = take_index(c);
	expect(c, LAM_CBOR_TAG, LAM_TAG_F32);
	return lam_cbor_take_string(c, LAM_CBOR_BYTES);
}

static void take_value(lam_stream_reader *r, lam_cursor *c, lam_str key, extras *x)
{
	lam_frame *frame = &r->frame;
	if (lam_str_is(key, "lamina"))
		x->version = lam_cbor_take(c, LAM_CBOR_UINT);
	else if (lam_str_is(key, "end"))
		x->end = lam_cbor_take(c, LAM_CBOR_BOOL);
	else if (lam_str_is(key, "tensor"))
		x->label = lam_cbor_take_string(c, LAM_CBOR_TEXT);
	else if (lam_str_is(key, "layer"))
		frame->layer = (int)take_index(c);
	else if (lam_str_is(key, "model"))
		frame->model = lam_cbor_take(c, LAM_CBOR_UINT);
	else if (lam_str_is(key, "context"))
		frame->context = take_index(c);
	else if (lam_str_is(key, "position"))
		frame->position = take_index(c);
	else if (lam_str_is(key, "tokens"))
		take_tokens(r, c);
	else if (lam_str_is(key, "drafts"))
		frame->drafts = take_index(c);
	else if (lam_str_is(key, "continues"))
		frame->continues = lam_cbor_take(c, LAM_CBOR_BOOL);
	else if (lam_str_is(key, "more"))
		frame->more = lam_cbor_take(c, LAM_CBOR_BOOL);
	else if (lam_str_is(key, "data"))
		x->values = take_data(frame, c);
	else
		lam_cbor_skip(c);
}

static bool take_pairs(lam_stream_reader *r, extras *x, lam_err *err)
{
	lam_cursor c = { r->buffer.data, r->item_size };
	lam_str key = lam_str_of("its start");
	expect(&c, LAM_CBOR_TAG, LAM_TAG_CBOR);
	for (uint64_t pairs = lam_cbor_take(&c, LAM_CBOR_MAP); pairs && !c.overrun; pairs--) {
		key = lam_cbor_take_string(&c, LAM_CBOR_TEXT);
		take_value(r, &c, key, x);
	}
	if (x->version > LAM_STREAM_VERSION)
		return lam_fail(err, "is of version %" PRIu64 ", which needs a newer Lamina",
				x->version);
	if (c.overrun)
		return lam_fail(err, "has a wrong type or range at %.*s",
				(int)LAM_MIN(key.size, MAX_LABEL), key.data);
	return x->version || lam_fail(err, "lacks the version key \"lamina\"");
}

static bool finish_frame(lam_stream_reader *r, const extras *x, lam_err *err)
{
	lam_frame *frame = &r->frame;
	if (!x->label.size || !x->values.data || !frame->token_count)
		return lam_fail(err, "lacks its tensor, tokens or data");
	if (x->label.size > MAX_LABEL || memchr(x->label.data, 0, x->label.size))
		return lam_fail(err, "its tensor's name is over %d bytes long or holds a zero byte",
				MAX_LABEL);
	if (!frame->width || frame->rows * frame->width * sizeof(float) != x->values.size)
		return lam_fail(err, "has %zu bytes for %zu rows of %zu floats", x->values.size,
				frame->rows, frame->width);
	if (frame->rows > frame->token_count || frame->drafts > frame->token_count)
		return lam_fail(err, "has more rows or drafts than tokens");

	*(char *)mempcpy(r->label, x->label.data, x->label.size) = 0;
	frame->tensor = r->label;
	r->values_at = (size_t)(x->values.data - (const char *)r->buffer.data);
	frame->data = r->values_at % LAM_FRAME_ALIGNMENT == 0
			      ? (const void *)x->values.data
			      : memcpy(lam_pages_reserve(&r->aligned, x->values.size),
				       x->values.data, x->values.size);
	return true;
}

bool lam_stream_read(lam_stream_reader *r, const lam_frame **frame, lam_err *err)
{
	*frame = NULL;
	if (r->ended)
		return true;
	if (!gather(r, err))
		return false;
	bool owed = r->frame.more;
	extras x = { 0 };
	r->frame = (lam_frame){ .context = MAX_POSITION };
	r->frames++;
	if (!take_pairs(r, &x, err) || (!x.end && !finish_frame(r, &x, err)))
		return lam_fail_within(err, "%s: frame %zu", r->name, r->frames);
	if (x.end && owed)
		return lam_fail(err, "%s: the stream ends in the middle of a step", r->name);
	r->ended = x.end;
	*frame = x.end ? NULL : &r->frame;
	return true;
}
