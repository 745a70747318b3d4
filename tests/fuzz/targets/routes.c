/* Reads a trace of routes, and replays it through every policy. */
#include "../input.h"
#include "experts/trace.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_routing trace;
	if (lam_routing_read(fuzz_path(data, size), &trace, &err))
		for (int id = 0; id <= LAM_POLICIES; id++)
			if (lam_routing_hit_rate(&trace, id < LAM_POLICIES ? lam_rules[id] : NULL,
						 1 + size % 7) >= 1)
				abort();
	lam_routing_free(&trace);
	return 0;
}
