/* Serves every container that has no target of its own: the seeds choose the format. */
#include "../input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_read_tensors(data, size);
	return 0;
}
