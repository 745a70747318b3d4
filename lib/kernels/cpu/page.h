/* page.h: finding and storing keys and values, in the pages that kernels.h describes. */
#pragma once

#include "kernels/cpu/rounded.h"

/* The four parts of a page. */
INLINE float *keys_of(const lam_kv_head *kv, size_t position)
{
	return (float *)(kv->pages + position / LAM_PAGE * kv->page_stride);
}

INLINE float *values_of(const lam_kv_head *kv, bool rounded, size_t position)
{
	return keys_of(kv, position) + (LAM_PAGE * lam_padded_dim(kv->dim) >> rounded);
}

INLINE float *key_scales_of(const lam_kv_head *kv, size_t position)
{
	return keys_of(kv, position) + LAM_PAGE * lam_padded_dim(kv->dim);
}

INLINE float *value_scales_of(const lam_kv_head *kv, size_t position)
{
	return key_scales_of(kv, position) + LAM_PAGE;
}

static void store(const lam_kv_head *kv, size_t position, size_t count, const float *k,
		  const float *v, size_t stride)
{
	size_t dim = kv->dim, padded = lam_padded_dim(dim);
	float *keys = keys_of(kv, position), *values = values_of(kv, kv->rounded, position);
	for (size_t i = position % LAM_PAGE, end = i + count; i < end;
	     i++, k += stride, v += stride) {
		uint32_t words[LAM_MAX_HEAD];
		if (kv->rounded) {
			key_scales_of(kv, position)[i] = round_key(k, dim, words);
			value_scales_of(kv, position)[i] =
				round_value(v, dim, i % 2, (uint32_t *)values + i / 2 * padded);
		} else {
			memcpy(words, k, dim * sizeof *k);
			memcpy(values + i * padded, v, dim * sizeof *v);
		}
		for (size_t c = 0; c < (dim + kv->rounded) >> kv->rounded; c++)
			memcpy(keys + c * LAM_PAGE + i, &words[c], sizeof *words);
	}
}
