#include "show/number.h"

#include <math.h>
#include <stdlib.h>

#include "base/half.h"
#include "base/str.h"

/* Finds few digits whose product with 10^exponent lies nearer to x than to any other float.
 * Asking printf and strtof takes twenty times as long. A double's error is far below the margin. */
static uint64_t shortest(float x, int *exponent)
{
	const double margin = 1e-4;
	*exponent = (int)floor(ilogbf(x) * 0.30103) - 8;
	double scale = pow(10, -*exponent), middle = x * scale;
	double below = (x - (double)lam_float_of(lam_bits_of(x) - 1)) / 2 * scale;
	double above = (lam_float_of(lam_bits_of(x) + 1) - (double)x) / 2 * scale;
	uint64_t low = (uint64_t)(middle - below + margin) + 1;
	uint64_t high = (uint64_t)(middle + (isinf(above) ? below : above) - margin);
	for (; (low + 9) / 10 <= high / 10; ++*exponent) {
		low = (low + 9) / 10;
		high /= 10;
		middle *= 0.1;
	}
	uint64_t nearest = (uint64_t)(middle + 0.5);
	return nearest < low ? low : nearest > high ? high : nearest;
}

size_t lam_format_f32(float x, char out[LAM_NUMBER_SIZE])
{
	char digits[LAM_NUMBER_SIZE], *at = out;
	if (!isfinite(x))
		return lam_format_f64(x, out);
	if (signbit(x))
		*at++ = '-';
	x = fabsf(x);
	if (x < 1e9f && x == truncf(x))
		return (size_t)(lam_put_decimal(at, (uint64_t)x) - out);

	int exponent, length = (int)(lam_put_decimal(digits, shortest(x, &exponent)) - digits);
	int whole = length + exponent; /* digits before the point */
	if (whole < -3 || exponent >= 0)
		at += sprintf(at, "%c%s%.9se%+03d", digits[0], length > 1 ? "." : "", digits + 1,
			      whole - 1);
	else if (whole <= 0)
		at = stpcpy(mempcpy(at, "0.000", (size_t)(2 - whole)), digits);
	else
		at = stpcpy(stpcpy(mempcpy(at, digits, (size_t)whole), "."), digits + whole);
	return (size_t)(at - out);
}

size_t lam_format_f64(double x, char out[LAM_NUMBER_SIZE])
{
	if (isnan(x))
		return (size_t)sprintf(out, "nan");
	for (int precision = 15;; precision++) {
		int length = snprintf(out, LAM_NUMBER_SIZE, "%.*g", precision, x);
		if (precision == 17 || strtod(out, NULL) == x)
			return (size_t)length;
	}
}

size_t lam_format_value(const lam_type *type, const void *value, char out[LAM_NUMBER_SIZE])
{
	union {
		uint64_t bits;
		double f64;
		float f32;
	} v = { 0 };
	if (type->kind == LAM_FLOAT && type->bytes < 8) {
		type->decode(value, 1, &v.f32);
		return lam_format_f32(v.f32, out);
	}
	memcpy(&v, value, type->bytes);
	if (type->kind == LAM_FLOAT)
		return lam_format_f64(v.f64, out);
	uint64_t sign = (uint64_t)1 << (8 * type->bytes - 1);
	bool negative = type->kind == LAM_SIGNED && v.bits & sign;
	*out = '-';
	return (size_t)(lam_put_decimal(out + negative, negative ? 2 * sign - v.bits : v.bits) -
			out);
}
