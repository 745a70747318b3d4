/* Frames come back as they were written, aligned, and a stream cut anywhere is an error. */
#include <unistd.h>

#include "base/file.h"
#include "check.h"
#include "formats/stream.h"

enum { WIDEST = 40000 };

static const size_t widths[] = { 1, 5, 64, WIDEST, 3 };
static const int32_t tokens[] = { 0, 23, 70000, INT32_MAX };
static float values[2 * WIDEST];

static lam_frame nth_frame(size_t i)
{
	return (lam_frame){ .tensor = i % 2 ? "logits" : "output",
			    .layer = (int)i * 200,
			    .model = UINT64_MAX - i,
			    .context = 4096,
			    .position = i * 100,
			    .tokens = tokens,
			    .token_count = 2 + i % 3,
			    .drafts = i % 2,
			    .continues = i == 2,
			    .more = i == 1,
			    .rows = (i + 2) % 3,
			    .width = widths[i],
			    .data = values };
}

static void check_frame(const lam_frame *got, lam_frame want)
{
	CHECK(strcmp(got->tensor, want.tensor) == 0 && got->layer == want.layer);
	CHECK(got->model == want.model && got->context == want.context);
	CHECK(got->position == want.position && got->token_count == want.token_count);
	CHECK(memcmp(got->tokens, want.tokens, want.token_count * sizeof *tokens) == 0);
	CHECK(got->drafts == want.drafts && got->continues == want.continues);
	CHECK(got->more == want.more && got->rows == want.rows && got->width == want.width);
	CHECK((uintptr_t)got->data % 64 == 0);
	for (size_t i = 0; i < want.rows * want.width; i++)
		CHECK(got->data[i] == values[i]);
}

/* Reads from the start, and says whether the stream was whole. */
static bool read_all(int fd, size_t *frames, lam_err *err)
{
	lseek(fd, 0, SEEK_SET);
	lam_stream_reader *reader = lam_stream_reader_open(fd, "test");
	const lam_frame *frame;
	bool ok;
	for (*frames = 0; (ok = lam_stream_read(reader, &frame, err)) && frame; ++*frames) {
		size_t at;
		const char *bytes = lam_stream_last_bytes(reader, &at).data;
		CHECK(bytes + at == (const char *)frame->data, "the values were copied");
		check_frame(frame, nth_frame(*frames));
	}
	lam_stream_reader_close(reader);
	return ok;
}

int main(void)
{
	lam_err err;
	size_t frames, count = sizeof widths / sizeof *widths;
	for (size_t i = 0; i < 2 * WIDEST; i++)
		values[i] = (float)i / 3;
	int fd = lam_temporary(&err);
	for (size_t i = 0; i < count; i++) {
		lam_frame frame = nth_frame(i);
		CHECK(lam_stream_write(fd, "test", &frame, &err));
	}
	CHECK(lam_stream_end(fd, "test", &err));
	off_t size = lseek(fd, 0, SEEK_CUR);
	CHECK(read_all(fd, &frames, &err) && frames == count, "%s", err.text);

	for (off_t cut = size - 1; cut > 0; cut -= cut > 2000 && cut < size - 400 ? 997 : 1) {
		CHECK(ftruncate(fd, cut) == 0);
		CHECK(!read_all(fd, &frames, &err) && strstr(err.text, "was cut"), "%s", err.text);
	}
	close(fd);
}
