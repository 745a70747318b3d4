/* Reads a stream as a stage does, as logit-score does, and then as a saved file. */
#include <unistd.h>

#include "../input.h"
#include "formats/stream.h"
#include "text/score.h"

/* Writing a frame touches all that it points to. */
static void copy_frames(int from, int to)
{
	lam_err err;
	lam_stream_reader *reader = lam_stream_reader_open(from, "input");
	for (const lam_frame *frame; lam_stream_read(reader, &frame, &err) && frame;)
		lam_stream_write(to, "output", frame, &err);
	lam_stream_end(to, "output", &err);
	lam_stream_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int from = fuzz_descriptor(data, size), to = fuzz_descriptor(data, 0);
	copy_frames(from, to);
	lseek(from, 0, SEEK_SET);
	lseek(to, 0, SEEK_SET);
	lam_scored streams[] = { { "input", from }, { "copy", to } };
	lam_score_streams(streams, 2, 0, &(lam_score){ 0 }, &(lam_err){ 0 });
	close(from);
	close(to);
	fuzz_read_tensors(data, size);
	return 0;
}
