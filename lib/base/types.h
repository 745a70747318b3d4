/* types.h: every element and block type, one row each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Below LAM_GGML_TYPES an id is ggml's own number. Only those that code mentions are named. */
typedef enum {
	LAM_F32 = 0,
	LAM_F16 = 1,
	LAM_Q4_0 = 2,
	LAM_Q4_1 = 3,
	LAM_Q5_0 = 6,
	LAM_Q5_1 = 7,
	LAM_Q8_0 = 8,
	LAM_Q2_K = 10,
	LAM_Q3_K = 11,
	LAM_Q4_K = 12,
	LAM_Q5_K = 13,
	LAM_Q6_K = 14,
	LAM_Q8_K = 15,
	LAM_IQ4_NL = 20,
	LAM_IQ4_XS = 23,
	LAM_I8 = 24,
	LAM_I16 = 25,
	LAM_I32 = 26,
	LAM_I64 = 27,
	LAM_F64 = 28,
	LAM_IQ1_M = 29,
	LAM_BF16 = 30,
	LAM_TQ1_0 = 34,
	LAM_TQ2_0 = 35,
	LAM_MXFP4 = 39,
	LAM_NVFP4 = 40,
	LAM_F8_E4M3 = 43,
	LAM_GGML_TYPES = 64,
	LAM_U8 = LAM_GGML_TYPES,
	LAM_U16,
	LAM_U32,
	LAM_U64,
	LAM_BOOL,
	LAM_TYPES
} lam_type_id;

typedef enum { LAM_BLOCKS, LAM_FLOAT, LAM_SIGNED, LAM_UNSIGNED } lam_type_kind;

typedef struct {
	const char *name; /* NULL where no type has this id */
	uint32_t block;	  /* values in a block; 1 for plain numbers */
	uint32_t bytes;	  /* of a block */
	lam_type_kind kind;
	/* Decodes whole blocks, at any alignment. NULL for a type whose size is all we know. */
	void (*decode)(const void *data, size_t blocks, float *out);
} lam_type;

extern const lam_type lam_types[LAM_TYPES];

static inline lam_type_id lam_type_id_of(const lam_type *type)
{
	return (lam_type_id)(type - lam_types);
}

/* `values` is a multiple of the block. */
static inline size_t lam_type_size(const lam_type *type, size_t values)
{
	return values / type->block * type->bytes;
}

const lam_type *lam_type_named(const char *name); /* in any letter case; or NULL */
