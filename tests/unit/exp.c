/* Our exp is within 1.19 ulp of a double's on [-90, 90], and the same on every set of kernels.
 * With an argument it tries every float in that range, and otherwise one in 509. */
#include <math.h>

#include "base/half.h"
#include "check.h"
#include "kernels/kernels.h"
#include "kernels/math.h"

enum { BATCH = 4099 };

static double ulps(float got, double want)
{
	if (isinf((float)want))
		return isinf(got) ? 0 : INFINITY;
	return fabs(got - want) / fmax(ldexp(1, ilogb(want) - 23), 0x1p-149);
}

static double check_batch(const lam_kernels *best, const float *x, size_t count, bool compare)
{
	float y[BATCH], other[BATCH];
	double worst = 0;
	best->row->exp(x, y, count);
	for (size_t i = 0; i < count; i++) {
		double error = ulps(y[i], exp((double)x[i]));
		CHECK(error <= 1.19, "exp(%a) is %g ulp off", x[i], error);
		worst = fmax(worst, error);
	}
	for (const lam_kernels *k = lam_all_kernels; compare && k->name; k++)
		if (k->usable()) {
			k->row->exp(x, other, count);
			CHECK(memcmp((void *)y, (void *)other, count * sizeof *y) == 0, "%s",
			      k->name);
		}
	return worst;
}

int main(int argc, char **argv)
{
	(void)argv;
	const lam_kernels *best = lam_kernels_pick(&(lam_err){ 0 });
	double worst = 0;
	for (uint32_t bits = 0; lam_float_of(bits) <= 90;) {
		float x[BATCH];
		size_t count = 0;
		for (; count + 2 <= BATCH && lam_float_of(bits) <= 90; bits += argc > 1 ? 1 : 509) {
			x[count++] = lam_float_of(bits);
			x[count++] = -lam_float_of(bits);
		}
		worst = fmax(worst, check_batch(best, x, count, argc == 1));
	}
	printf("# at most %.3f ulp\n", worst);
	CHECK(isnan(lam_expf(NAN)) && lam_expf(INFINITY) == INFINITY && lam_expf(-INFINITY) == 0);
	CHECK(lam_expf(0) == 1 && lam_expf(1e30f) == INFINITY && lam_expf(-1e30f) == 0);
	return 0;
}
