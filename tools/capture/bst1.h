/* bst1.h: lets your own engine write dumps for bisect-diff. Copy this file; it needs only the C
 * library, and compiles as C99 or C++. See bst1(5) and lamina-dump(5).
 *
 *	bst1_dump("dump", position, layer, "q_rope", q, tokens, heads * head_size);
 *
 * The folder must exist. Both functions return 0, or -1 with errno set. */
#ifndef LAMINA_BST1_H
#define LAMINA_BST1_H

#include <errno.h>
#include <stdint.h>
#include <stdio.h>

#if defined __BYTE_ORDER__ && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "BST1 is little-endian"
#endif

typedef enum { BST1_F32, BST1_F16, BST1_BF16, BST1_U32, BST1_I64 } bst1_type;

/* Writes one record of row-major values. */
static inline int bst1_write(FILE *out, bst1_type type, int rank, const uint64_t *shape,
			     const void *values)
{
	static const size_t sizes[] = { 4, 2, 2, 4, 8 };
	size_t count = 1;
	for (int i = 0; i < rank; i++)
		count *= (size_t)shape[i];
	fputs("BST1", out);
	fputc(rank, out);
	fwrite(shape, sizeof *shape, (size_t)rank, out);
	fputc((int)type, out);
	fwrite(values, sizes[type], count, out);
	return ferror(out) ? -1 : 0;
}

/* Writes one checkpoint: a row for each token of the step that starts at `position`. The final
 * norm and the logits are layer 999. */
static inline int bst1_dump(const char *folder, size_t position, int layer, const char *label,
			    const float *values, size_t tokens, size_t width)
{
	const uint64_t shape[] = { tokens, width };
	char path[4096];
	if (snprintf(path, sizeof path, "%s/step%04zu_layer%03d_%s.bin", folder, position, layer,
		     label) >= (int)sizeof path) {
		errno = ENAMETOOLONG;
		return -1;
	}
	FILE *out = fopen(path, "wb");
	if (!out)
		return -1;
	int status = bst1_write(out, BST1_F32, 2, shape, values);
	return fclose(out) ? -1 : status;
}

#endif
