/* distinct.h: the different ids of a sequence that grows and is rewound. */
#pragma once

#include "base/mem.h"

/* A zeroed one is empty. */
typedef struct {
	int32_t *ids;  /* in the order in which they first came */
	size_t *since; /* by id: the length of the sequence once it had come, or 0 */
	size_t count, width;
	size_t length; /* of the sequence that has been read */
} lam_distinct;

/* Reads what is new of a sequence of `length` ids, and passes over those from `width` up. */
void lam_distinct_read(lam_distinct *d, const int32_t *sequence, size_t length, size_t width);

/* Forgets all but the sequence's first ids. */
void lam_distinct_rewind(lam_distinct *d, size_t length);

void lam_distinct_free(lam_distinct *d);
