#include "formats/bst1.h"

#include "formats/box.h"

enum { RANK_AT = 4, SHAPE_AT = 5 };

static const lam_type_id types[] = { LAM_F32, LAM_F16, LAM_BF16, LAM_U32, LAM_I64 };

static uint8_t code_of(const lam_type *type)
{
	uint8_t code = 0;
	while (code < LAM_COUNT(types) && types[code] != lam_type_id_of(type))
		code++;
	return code;
}

bool lam_bst1_has(const lam_type *type)
{
	return code_of(type) < LAM_COUNT(types);
}

size_t lam_bst1_header(const lam_tensor *tensor, uint8_t out[LAM_BST1_MAX_HEADER])
{
	size_t size = lam_bst1_header_size(tensor->rank);
	memcpy(out, LAM_BST1_MAGIC, sizeof LAM_BST1_MAGIC);
	out[RANK_AT] = (uint8_t)tensor->rank;
	memcpy(out + SHAPE_AT, tensor->shape, 8 * (size_t)tensor->rank);
	out[size - 1] = code_of(tensor->type);
	return size;
}

bool lam_bst1_parse(const uint8_t *bytes, size_t size, const char *name, lam_tensor *out,
		    lam_err *err)
{
	if (memcmp(bytes, LAM_BST1_MAGIC, LAM_MIN(size, RANK_AT)) != 0)
		return lam_fail(err, "%s: not a BST1 record", name);
	int rank = size > RANK_AT ? bytes[RANK_AT] : 0;
	if (rank > LAM_MAX_RANK)
		return lam_fail(err, "%s: rank %d is above the limit of %d", name, rank,
				LAM_MAX_RANK);
	if (size < lam_bst1_header_size(rank))
		return lam_fail(err, "%s: truncated in a BST1 header", name);
	unsigned code = bytes[lam_bst1_header_size(rank) - 1];
	if (code >= LAM_COUNT(types))
		return lam_fail(err, "%s: unknown BST1 type %u", name, code);

	*out = (lam_tensor){ .type = &lam_types[types[code]], .rank = rank };
	memcpy(out->shape, bytes + SHAPE_AT, 8 * (size_t)rank);
	out->count = lam_volume(rank, out->shape);
	return out->count <= PTRDIFF_MAX / 8 || lam_fail(err, "%s: the shape is too large", name);
}

bool lam_bst1_write(int fd, const char *name, const lam_tensor *tensor, lam_err *err)
{
	uint8_t header[LAM_BST1_MAX_HEADER];
	size_t size = lam_volume(tensor->rank, tensor->shape) * tensor->type->bytes;
	return lam_write(fd, name, header, lam_bst1_header(tensor, header), err) &&
	       lam_write(fd, name, tensor->data, size, err);
}
