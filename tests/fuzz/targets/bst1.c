/* Reads records one at a time, as from a pipe, and then as a file or a folder. */
#include <unistd.h>

#include "../input.h"
#include "formats/bst1.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	int fd = fuzz_descriptor(data, size);
	for (lam_tensor t; lam_bst1_read(fd, "input", 1 << 16, &t, &err) && t.data;)
		free((void *)t.data);
	close(fd);
	fuzz_read_tensors(data, size);
	return 0;
}
