/* box.h: index arithmetic on arrays of any rank. */
#pragma once

#include "formats/source.h"

/* Where a box of values lies in memory: its first value, and each axis's stride in values. */
typedef struct {
	uint8_t *data;
	size_t stride[LAM_MAX_RANK];
} lam_strided;

/* `order` lists the axes from slowest to fastest; NULL is row-major. */
lam_strided lam_dense(const void *data, int rank, const size_t *shape, const int *order);

/* Copies a box of values of `size` bytes. */
void lam_box_copy(lam_strided to, lam_strided from, int rank, const size_t *extent, size_t size);

/* Between coordinates and their row-major index. */
size_t lam_ravel(int rank, const size_t *shape, const size_t *at);
void lam_unravel(int rank, const size_t *shape, size_t index, size_t *at);

/* The product of the extents, or SIZE_MAX where it overflows. */
size_t lam_volume(int rank, const size_t *extent);
