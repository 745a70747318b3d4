/* gguf_values.c: a GGUF's metadata. A value is a key (a string), a u32 type, and then one item,
 * or for an array the items' u32 type, a u64 count and the items. A string is a u64 length and
 * bytes. Nothing is copied, so a vocabulary costs one walk over its lengths. */
#include "formats/gguf.h"

#include <inttypes.h>
#include <math.h>

#include "base/doubles.h"
#include "formats/cursor.h"

enum { MAX_VALUES = 1 << 16, MAX_KEY = 65535, MAX_STRINGS = 1 << 24 };

static const struct {
	const char *name;
	lam_type_id id; /* of a number */
} types[] = {
	[LAM_GGUF_U8] = { "u8", LAM_U8 },	[LAM_GGUF_I8] = { "i8", LAM_I8 },
	[LAM_GGUF_U16] = { "u16", LAM_U16 },	[LAM_GGUF_I16] = { "i16", LAM_I16 },
	[LAM_GGUF_U32] = { "u32", LAM_U32 },	[LAM_GGUF_I32] = { "i32", LAM_I32 },
	[LAM_GGUF_U64] = { "u64", LAM_U64 },	[LAM_GGUF_I64] = { "i64", LAM_I64 },
	[LAM_GGUF_F32] = { "f32", LAM_F32 },	[LAM_GGUF_F64] = { "f64", LAM_F64 },
	[LAM_GGUF_BOOL] = { "bool", LAM_BOOL }, [LAM_GGUF_ARRAY] = { "array" },
	[LAM_GGUF_STRING] = { "string" },
};

const char *lam_gguf_type_name(lam_gguf_type type)
{
	return types[type].name;
}

const lam_type *lam_gguf_item_type(lam_gguf_type type)
{
	return &lam_types[types[type].id];
}

static bool skip_strings(lam_cursor *cursor, size_t count, size_t *total, lam_err *err)
{
	if (count > MAX_STRINGS - *total)
		return lam_fail(err, "the metadata has more than %d strings", MAX_STRINGS);
	*total += count;
	lam_cursor c = *cursor; /* a copy stays in registers */
	for (size_t i = 0; i < count && !c.overrun; i++)
		lam_cursor_string(&c);
	*cursor = c;
	return true;
}

static bool parse_items(lam_cursor *c, lam_gguf_value *value, size_t *strings, lam_err *err)
{
	uint64_t type = lam_cursor_uint(c, 4);
	value->count = 1;
	value->is_array = type == LAM_GGUF_ARRAY;
	if (value->is_array) {
		type = lam_cursor_uint(c, 4);
		value->count = lam_cursor_uint(c, 8);
	}
	if (type >= LAM_COUNT(types))
		return lam_fail(err, "unknown value type %" PRIu64, type);
	if (type == LAM_GGUF_ARRAY)
		return lam_fail(err, "arrays of arrays are not supported");
	value->type = (lam_gguf_type)type;
	value->items = c->at;
	if (type == LAM_GGUF_STRING)
		return skip_strings(c, value->count, strings, err);
	lam_cursor_take(c, value->count, lam_gguf_item_type(value->type)->bytes);
	return true;
}

static int by_key(const void *a, const void *b)
{
	lam_str x = (*(const lam_gguf_value *const *)a)->key,
		y = (*(const lam_gguf_value *const *)b)->key;
	return x.size == y.size ? memcmp(x.data, y.data, x.size) : x.size < y.size ? -1 : 1;
}

static bool index_keys(lam_gguf *gguf, lam_arena *arena, lam_err *err)
{
	const lam_gguf_value **sorted = gguf->by_key =
		lam_arena_alloc(arena, gguf->count, sizeof(void *));
	for (size_t i = 0; i < gguf->count; i++)
		sorted[i] = &gguf->values[i];
	qsort(sorted, gguf->count, sizeof(void *), by_key);
	for (size_t i = 1; i < gguf->count; i++)
		if (by_key(&sorted[i - 1], &sorted[i]) == 0)
			return lam_fail(err, "the key %.*s appears twice",
					(int)LAM_MIN(sorted[i]->key.size, 200),
					sorted[i]->key.data);
	return true;
}

bool lam_gguf_parse(lam_gguf *gguf, lam_str bytes, uint64_t count, lam_arena *arena, lam_err *err)
{
	if (count > MAX_VALUES)
		return lam_fail(err, "claims %" PRIu64 " metadata keys; the limit is %d", count,
				MAX_VALUES);
	lam_cursor c = lam_cursor_on(bytes);
	size_t strings = 0;
	gguf->count = count;
	gguf->values = lam_arena_alloc(arena, count, sizeof *gguf->values);
	for (lam_gguf_value *v = gguf->values; v < gguf->values + count; v++) {
		const uint8_t *start = c.at;
		v->key = lam_cursor_string(&c);
		if (v->key.size > MAX_KEY)
			return lam_fail(err, "a key is longer than %d bytes", MAX_KEY);
		if (!parse_items(&c, v, &strings, err))
			return lam_fail_within(err, "key %.*s", (int)LAM_MIN(v->key.size, 200),
					       v->key.data);
		if (c.overrun)
			return lam_fail(err, "cut short in its metadata, perhaps half downloaded");
		v->record = (lam_str){ (const char *)start, (size_t)(c.at - start) };
	}
	gguf->bytes = (lam_str){ bytes.data, bytes.size - c.left };
	return index_keys(gguf, arena, err);
}

const lam_gguf_value *lam_gguf_find(const lam_gguf *gguf, const char *key)
{
	const lam_gguf_value *wanted = &(lam_gguf_value){ lam_str_of(key) };
	const lam_gguf_value **found =
		bsearch(&wanted, gguf->by_key, gguf->count, sizeof(void *), by_key);
	return found ? *found : NULL;
}

double lam_gguf_number(const lam_gguf_value *value, size_t i)
{
	double number = NAN;
	if (value && i < value->count && value->type != LAM_GGUF_STRING) {
		const lam_type *type = lam_gguf_item_type(value->type);
		lam_to_doubles(type, value->items + i * type->bytes, 1, &number);
	}
	return number;
}

lam_str lam_gguf_next_string(const uint8_t **cursor)
{
	uint64_t size;
	memcpy(&size, *cursor, sizeof size);
	lam_str text = { (const char *)*cursor + sizeof size, size };
	*cursor += sizeof size + size;
	return text;
}

lam_str lam_gguf_string(const lam_gguf *gguf, const char *key)
{
	const lam_gguf_value *value = lam_gguf_find(gguf, key);
	if (!value || value->type != LAM_GGUF_STRING || value->is_array)
		return (lam_str){ 0 };
	const uint8_t *cursor = value->items;
	return lam_gguf_next_string(&cursor);
}
