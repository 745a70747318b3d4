#include "formats/box.h"

typedef struct {
	size_t extent, to, from; /* the strides are in bytes */
} axis;

lam_strided lam_dense(const void *data, int rank, const size_t *shape, const int *order)
{
	lam_strided dense = { (uint8_t *)data };
	size_t stride = 1;
	for (int i = rank - 1; i >= 0; i--) {
		int d = order ? order[i] : i;
		dense.stride[d] = stride;
		stride *= shape[d];
	}
	return dense;
}

static inline void copy_each(uint8_t *to, const uint8_t *from, axis a, size_t size)
{
	for (size_t i = 0; i < a.extent; i++)
		memcpy(to + i * a.to, from + i * a.from, size);
}

static void copy(uint8_t *to, const uint8_t *from, const axis *axes, int rank, size_t size)
{
	if (rank == 0)
		memcpy(to, from, size);
	else if (rank > 1)
		for (size_t i = 0; i < axes->extent; i++)
			copy(to + i * axes->to, from + i * axes->from, axes + 1, rank - 1, size);
	else if (size == 4) /* a constant size makes memcpy one move */
		copy_each(to, from, *axes, 4);
	else if (size == 8)
		copy_each(to, from, *axes, 8);
	else
		copy_each(to, from, *axes, size);
}

void lam_box_copy(lam_strided to, lam_strided from, int rank, const size_t *extent, size_t size)
{
	axis axes[LAM_MAX_RANK];
	int n = 0;
	for (int d = 0; d < rank; d++)
		if (extent[d] != 1)
			axes[n++] = (axis){ extent[d], to.stride[d] * size, from.stride[d] * size };
	while (n && axes[n - 1].to == size && axes[n - 1].from == size)
		size *= axes[--n].extent; /* what is contiguous on both sides is one large value */
	copy(to.data, from.data, axes, n, size);
}

size_t lam_ravel(int rank, const size_t *shape, const size_t *at)
{
	size_t index = 0;
	for (int d = 0; d < rank; d++)
		index = index * shape[d] + at[d];
	return index;
}

void lam_unravel(int rank, const size_t *shape, size_t index, size_t *at)
{
	for (int d = rank - 1; d >= 0; d--) {
		at[d] = index % shape[d];
		index /= shape[d];
	}
}

size_t lam_volume(int rank, const size_t *extent)
{
	size_t volume = 1;
	for (int d = 0; d < rank; d++)
		if (__builtin_mul_overflow(volume, extent[d], &volume))
			volume = SIZE_MAX;
	return volume;
}
