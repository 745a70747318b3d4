/* Reads a .tet file's values, and verifies it. */
#include "formats/tet.h"
#include "../input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_read_tensors(data, size);

	lam_err err;
	lam_tet tet;
	lam_arena arena = { 0 };
	lam_lines faults = { 0 };
	if (lam_tet_parse(&tet, &(lam_file){ "input", data, size }, &arena, &err))
		lam_tet_verify(&tet, &faults);
	lam_lines_free(&faults);
	lam_arena_free(&arena);
	return 0;
}
