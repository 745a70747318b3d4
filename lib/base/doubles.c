#include "base/doubles.h"

#include <string.h>

#include "base/mem.h"

enum { BLOCK = 1 << 10 };

#define CONVERT(ctype)                                                                             \
	for (size_t i = 0; i < count; i++) {                                                       \
		ctype value;                                                                       \
		memcpy(&value, bytes + i * sizeof value, sizeof value);                            \
		out[i] = (double)value;                                                            \
	}                                                                                          \
	return

void lam_to_doubles(const lam_type *type, const void *values, size_t count, double *out)
{
	const uint8_t *bytes = values;
	switch (lam_type_id_of(type)) {
	case LAM_F64:
		CONVERT(double);
	case LAM_F32:
		CONVERT(float);
	case LAM_I32:
		CONVERT(int32_t);
	case LAM_U32:
		CONVERT(uint32_t);
	case LAM_I64:
		CONVERT(int64_t);
	case LAM_U64:
		CONVERT(uint64_t);
	default: /* any other fits a float */
		for (size_t at = 0; at < count; at += BLOCK) {
			float narrow[BLOCK];
			size_t n = LAM_MIN(count - at, BLOCK);
			type->decode(bytes + at * type->bytes, n, narrow);
			lam_to_doubles(&lam_types[LAM_F32], narrow, n, out + at);
		}
	}
}

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

void lam_sort_doubles(double *values, size_t count)
{
	qsort(values, count, sizeof *values, ascending);
}
