/* Reads a map of labels, and takes each of its names for that of a dump's file. */
#include "compare/labels.h"
#include "../input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_label_map map = { 0 };
	bool read = lam_label_map_read(&map, fuzz_path(data, size), &err);
	for (size_t i = 0; read && i < map.count; i++) {
		lam_dump_name name;
		const char *theirs = map.pairs[i][0];
		lam_label a =
			lam_label_of(lam_dump_name_parse(theirs, &name) ? name.full : theirs, &map);
		lam_label b = lam_label_of(map.pairs[i][1], &map);
		if ((lam_label_order(0, &a, 0, &b) < 0) != (lam_label_order(0, &b, 0, &a) > 0))
			abort();
	}
	lam_arena_free(&map.arena);
	return 0;
}
