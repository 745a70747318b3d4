/* gguf.h: a GGUF file's metadata, read in place. */
#pragma once

#include "base/mem.h"
#include "base/str.h"
#include "base/types.h"

/* In the file's own numbering. */
typedef enum {
	LAM_GGUF_U8,
	LAM_GGUF_I8,
	LAM_GGUF_U16,
	LAM_GGUF_I16,
	LAM_GGUF_U32,
	LAM_GGUF_I32,
	LAM_GGUF_F32,
	LAM_GGUF_BOOL,
	LAM_GGUF_STRING,
	LAM_GGUF_ARRAY,
	LAM_GGUF_U64,
	LAM_GGUF_I64,
	LAM_GGUF_F64,
} lam_gguf_type;

/* A single value reads as an array of one. Its bytes were checked when the file was opened. */
typedef struct {
	lam_str key;
	lam_gguf_type type; /* of the items */
	bool is_array;
	size_t count;
	const uint8_t *items;
	lam_str record; /* all of it, as the file has it */
} lam_gguf_value;

typedef struct lam_gguf {
	uint32_t version;
	lam_gguf_value *values;
	const lam_gguf_value **by_key; /* the same, sorted */
	size_t count;
	lam_str bytes; /* all the values, as the file has them */
} lam_gguf;

/* Reads `count` values from the start of `bytes`, which must outlast `gguf`. */
bool lam_gguf_parse(lam_gguf *gguf, lam_str bytes, uint64_t count, lam_arena *arena, lam_err *err);

/* The same for the bytes of a whole file. Its tensors are not looked at. */
const lam_gguf *lam_gguf_read(lam_str bytes, lam_arena *arena, lam_err *err);

/* Makes a file of these values and no tensors. `left_out` is a list of keys that ends in NULL. */
lam_str lam_gguf_extract(const lam_gguf *gguf, const char *const *left_out, lam_arena *arena);

const lam_gguf_value *lam_gguf_find(const lam_gguf *gguf, const char *key); /* or NULL */

/* Item i of any numeric or boolean type. NaN for another type, past the end, or for NULL. */
double lam_gguf_number(const lam_gguf_value *value, size_t i);

/* Returns the string at *cursor, which starts as a value's `items`, and steps past it. */
lam_str lam_gguf_next_string(const uint8_t **cursor);

/* The key's single string. Its data is NULL if the key is missing or holds anything else. */
lam_str lam_gguf_string(const lam_gguf *gguf, const char *key);

const char *lam_gguf_type_name(lam_gguf_type type);
const lam_type *lam_gguf_item_type(lam_gguf_type type); /* for numbers and booleans */
