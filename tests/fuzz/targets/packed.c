/* Verifies a packed model's manifest, and reads the tensors that it describes. */
#include "formats/packed.h"

#include "../input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_tet tet;
	lam_arena arena = { 0 };
	lam_lines faults = { 0 };
	lam_file *file = lam_file_adopt(fuzz_descriptor(data, size), "input", &err);
	if (file && lam_tet_parse(&tet, file, &arena, &err) && lam_packed_recognizes(&tet))
		lam_packed_verify(&tet, true, &faults);
	lam_lines_free(&faults);
	lam_arena_free(&arena);
	lam_file_close(file);
	fuzz_read_tensors(data, size);
	return 0;
}
