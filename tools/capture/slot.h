/* slot.h: a copy of one of ggml's tensors, as floats. A zeroed slot is empty; free `values`. */
#pragma once

#include <ggml.h>

typedef struct {
	float *values;
	size_t count, capacity;
} slot;

float *slot_reserve(slot *s, size_t count);

/* From any back end, and with any strides. A tensor of blocks is passed over. */
void slot_keep(slot *s, const struct ggml_tensor *t);
