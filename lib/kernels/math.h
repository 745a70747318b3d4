/* math.h: exp and log with the same bits everywhere. Those of libm vary with its version and the
 * CPU, so no result may depend on them. Its sqrt, fma and the like are exact, and may be used. */
#pragma once

/* Within 1.19 ulp, and equal to what the vector kernels give. */
float lam_expf(float x);

/* Within a few ulp. */
double lam_exp(double x);
double lam_log(double x);

static inline double lam_pow(double base, double power)
{
	return lam_exp(power * lam_log(base));
}
