#include "kernels/compute.h"

bool lam_compute_start(lam_compute *compute, int threads, bool exact, lam_err *err)
{
	*compute = (lam_compute){ .kernels = lam_kernels_pick(err), .exact = exact };
	if (compute->kernels)
		compute->pool = lam_pool_start(threads);
	return compute->kernels;
}

void lam_compute_stop(lam_compute *compute)
{
	lam_pool_stop(compute->pool);
	lam_compute_trim(compute);
}

void lam_compute_trim(lam_compute *compute)
{
	lam_pages_free(&compute->spare);
	lam_pages_free(&compute->shared);
	lam_pages_free(&compute->private);
}
