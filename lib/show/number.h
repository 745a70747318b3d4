/* number.h: a value as short text that reads back exactly. Each returns the text's length. */
#pragma once

#include "base/types.h"

enum { LAM_NUMBER_SIZE = 32 };

/* NaN and the infinities come out as nan, inf and -inf. */
size_t lam_format_f32(float x, char out[LAM_NUMBER_SIZE]);
size_t lam_format_f64(double x, char out[LAM_NUMBER_SIZE]);

/* Of any type without blocks. Floats of fewer than 32 bits read back as binary32. */
size_t lam_format_value(const lam_type *type, const void *value, char out[LAM_NUMBER_SIZE]);
