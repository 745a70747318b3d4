/* doubles.h: plain numbers of any type as f64. Only integers beyond 2^53 are rounded. */
#pragma once

#include "base/types.h"

/* The type has no blocks. The values need not be aligned. */
void lam_to_doubles(const lam_type *type, const void *values, size_t count, double *out);

/* In ascending order. None is a NaN. */
void lam_sort_doubles(double *values, size_t count);
