/* bst1.h: the simplest tensor file; bst1(5) has the rest. A 2x3 matrix of f32 begins
 *
 *   42 53 54 31  02  02 00 00 00 00 00 00 00  03 00 00 00 00 00 00 00  00  ...
 *   "BST1"      rank          2                        3              type values
 *
 * so the values are not aligned. Records may follow one another, in a file or over a pipe. */
#pragma once

#include "formats/source.h"

#define LAM_BST1_MAGIC "BST1"

static inline size_t lam_bst1_header_size(int rank)
{
	return 6 + 8 * (size_t)rank;
}

enum { LAM_BST1_MAX_HEADER = 6 + 8 * LAM_MAX_RANK };

bool lam_bst1_has(const lam_type *type);

/* Encodes a tensor's type, which BST1 must have, and its shape. Returns the header's size. */
size_t lam_bst1_header(const lam_tensor *tensor, uint8_t out[LAM_BST1_MAX_HEADER]);

/* Gives the type, rank, shape and count from the header that `bytes` start with. The size of the
 * values does not overflow. `name` is for messages. */
bool lam_bst1_parse(const uint8_t *bytes, size_t size, const char *name, lam_tensor *out,
		    lam_err *err);

/* Writes one record, from the tensor's type, rank, shape and `data`. */
bool lam_bst1_write(int fd, const char *name, const lam_tensor *tensor, lam_err *err);

/* Gives up to a header's worth of a file's first bytes, inflated if it is gzipped, and returns how
 * many. Sets *gzipped unless that is NULL. */
size_t lam_bst1_peek(int fd, uint8_t out[LAM_BST1_MAX_HEADER], bool *gzipped);

static inline bool lam_bst1_starts(const uint8_t *bytes, size_t size)
{
	return size >= 4 && memcmp(bytes, LAM_BST1_MAGIC, 4) == 0;
}

/* Inflates gzipped records into a temporary file, which has the same path for messages. */
lam_file *lam_bst1_inflate(const lam_file *file, lam_err *err);
