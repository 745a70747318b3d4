/* scratch.h: working room whose size a file decides. A little is memory; more is a mapped
 * temporary file, which the system can page out. A zeroed lam_scratch is empty. */
#pragma once

#include "base/mem.h"

typedef lam_pages lam_scratch;

/* Returns room for `size` bytes, or NULL. Growing loses the content. */
void *lam_scratch_reserve(lam_scratch *scratch, size_t size, lam_err *err);

static inline void lam_scratch_free(lam_scratch *scratch)
{
	lam_pages_free(scratch);
}
