/* Reads lines of ids, and holds each to what the header promises. */
#include <unistd.h>

#include "../input.h"
#include "text/ids.h"

enum { VOCABULARY = 50000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	int fd = fuzz_descriptor(data, size);
	lam_ids_reader *reader = lam_ids_reader_open(fd, "input", VOCABULARY, 64);
	for (const lam_ids_line *line; lam_ids_read(reader, &line, &err) && line;) {
		if (line->drafts > line->count || (!line->count && !line->rewinds))
			abort();
		for (size_t i = 0; i < line->count; i++)
			if (line->ids[i] < 0 || line->ids[i] >= VOCABULARY)
				abort();
	}
	lam_ids_reader_close(reader);
	close(fd);

	lam_arena arena = { 0 };
	lam_ids_read_file(fuzz_path(data, size), VOCABULARY, &(lam_ids_line){ 0 }, &arena, &err);
	lam_arena_free(&arena);
	return 0;
}
