#include "kernels/math.h"

#include <math.h>

#include "kernels/kernels.h"

/* ln 2 in two parts, the first so short that its small multiples are exact. */
static const double LN2_HIGH = 0x1.62e42fep-1, LN2_LOW = 0x1.f473de6af278fp-30;

float lam_expf(float x)
{
	lam_row_kernels_scalar.exp(&x, &x, 1);
	return x;
}

double lam_exp(double x)
{
	if (!(fabs(x) < 750))
		return x < 0 ? 0 : x * INFINITY;
	double n = rint(x * M_LOG2E), r = x - n * LN2_HIGH - n * LN2_LOW, sum = 1;
	for (int k = 14; k > 0; k--) /* Taylor's series, from the inside out */
		sum = 1 + sum * (r / k);
	return ldexp(sum, (int)n);
}

double lam_log(double x)
{
	if (!(x > 0 && x < INFINITY))
		return x == 0 ? -INFINITY : x < 0 ? NAN : x;
	int n;
	double m = frexp(x, &n);
	if (m < M_SQRT1_2)
		m *= 2, n--;
	double s = (m - 1) / (m + 1), sum = 0; /* ln m = 2 artanh s */
	for (int k = 23; k > 0; k -= 2)
		sum = sum * (s * s) + 2.0 / k;
	return n * LN2_HIGH + (s * sum + n * LN2_LOW);
}
