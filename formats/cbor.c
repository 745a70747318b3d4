#include "formats/cbor.h"

#include <cbor.h>

enum { LONGEST_HEAD = 9 };

#define ON_NUMBER(name, ctype, kind)                                                               \
	static void name(void *item, ctype value)                                                  \
	{                                                                                          \
		*(lam_cbor_item *)item = (lam_cbor_item){ kind, value };                           \
	}

ON_NUMBER(on_u8, uint8_t, LAM_CBOR_UINT)
ON_NUMBER(on_u16, uint16_t, LAM_CBOR_UINT)
ON_NUMBER(on_u32, uint32_t, LAM_CBOR_UINT)
ON_NUMBER(on_u64, uint64_t, LAM_CBOR_UINT)
ON_NUMBER(on_bool, bool, LAM_CBOR_BOOL)
ON_NUMBER(on_array, size_t, LAM_CBOR_ARRAY)
ON_NUMBER(on_map, size_t, LAM_CBOR_MAP)
ON_NUMBER(on_tag, uint64_t, LAM_CBOR_TAG)

static void on_bytes(void *item, cbor_data data, size_t size)
{
	*(lam_cbor_item *)item = (lam_cbor_item){ LAM_CBOR_BYTES, size, data };
}

static void on_text(void *item, cbor_data data, size_t size)
{
	*(lam_cbor_item *)item = (lam_cbor_item){ LAM_CBOR_TEXT, size, data };
}

static void on_indefinite(void *item)
{
	*(lam_cbor_item *)item = (lam_cbor_item){ LAM_CBOR_MALFORMED };
}

static const struct cbor_callbacks callbacks = {
	.uint8 = on_u8,
	.uint16 = on_u16,
	.uint32 = on_u32,
	.uint64 = on_u64,
	.boolean = on_bool,
	.array_start = on_array,
	.map_start = on_map,
	.tag = on_tag,
	.byte_string = on_bytes,
	.string = on_text,
	.byte_string_start = on_indefinite,
	.string_start = on_indefinite,
	.indef_array_start = on_indefinite,
	.indef_map_start = on_indefinite,
	.indef_break = on_indefinite,
	.negint8 = cbor_null_negint8_callback,
	.negint16 = cbor_null_negint16_callback,
	.negint32 = cbor_null_negint32_callback,
	.negint64 = cbor_null_negint64_callback,
	.float2 = cbor_null_float2_callback,
	.float4 = cbor_null_float4_callback,
	.float8 = cbor_null_float8_callback,
	.null = cbor_null_null_callback,
	.undefined = cbor_null_undefined_callback,
};

lam_cbor_item lam_cbor_next(lam_cursor *c)
{
	if (c->left == 0)
		return (lam_cbor_item){ LAM_CBOR_CUT, 1 };
	lam_cbor_item item = { LAM_CBOR_OTHER };
	struct cbor_decoder_result result = cbor_stream_decode(c->at, c->left, &callbacks, &item);
	if (result.status == CBOR_DECODER_NEDATA && result.required > c->left) /* or it wrapped */
		return (lam_cbor_item){ LAM_CBOR_CUT, result.required };
	if (result.status != CBOR_DECODER_FINISHED || item.kind == LAM_CBOR_MALFORMED)
		return (lam_cbor_item){ LAM_CBOR_MALFORMED };
	lam_cursor_take(c, result.read, 1);
	return item;
}

uint64_t lam_cbor_children(lam_cbor_item item)
{
	uint64_t count = LAM_MIN(item.value, UINT32_MAX / 2);
	return item.kind == LAM_CBOR_MAP     ? 2 * count
	       : item.kind == LAM_CBOR_ARRAY ? count
					     : item.kind == LAM_CBOR_TAG;
}

static lam_cbor_item expect(lam_cursor *c, lam_cbor_kind kind)
{
	lam_cbor_item item = lam_cbor_next(c);
	if (item.kind == kind && lam_cbor_children(item) <= c->left)
		return item;
	lam_cursor_fail(c);
	return (lam_cbor_item){ .data = c->at };
}

uint64_t lam_cbor_take(lam_cursor *c, lam_cbor_kind kind)
{
	return expect(c, kind).value;
}

lam_str lam_cbor_take_string(lam_cursor *c, lam_cbor_kind kind)
{
	lam_cbor_item item = expect(c, kind);
	return (lam_str){ (const char *)item.data, item.value };
}

void lam_cbor_skip(lam_cursor *c)
{
	for (uint64_t pending = 1; pending && !c->overrun; pending--) {
		lam_cbor_item item = lam_cbor_next(c);
		if (item.kind == LAM_CBOR_MALFORMED || item.kind == LAM_CBOR_CUT)
			lam_cursor_fail(c);
		pending += lam_cbor_children(item);
	}
}

static size_t encode_head(lam_cbor_kind kind, uint64_t value, uint8_t *to)
{
	switch (kind) {
	case LAM_CBOR_BOOL:
		return cbor_encode_bool(value != 0, to, LONGEST_HEAD);
	case LAM_CBOR_BYTES:
		return cbor_encode_bytestring_start(value, to, LONGEST_HEAD);
	case LAM_CBOR_TEXT:
		return cbor_encode_string_start(value, to, LONGEST_HEAD);
	case LAM_CBOR_ARRAY:
		return cbor_encode_array_start(value, to, LONGEST_HEAD);
	case LAM_CBOR_MAP:
		return cbor_encode_map_start(value, to, LONGEST_HEAD);
	case LAM_CBOR_TAG:
		return cbor_encode_tag(value, to, LONGEST_HEAD);
	default:
		return cbor_encode_uint(value, to, LONGEST_HEAD);
	}
}

void lam_cbor_put(lam_buffer *out, lam_cbor_kind kind, uint64_t value)
{
	uint8_t *to = (uint8_t *)lam_buffer_room(out, LONGEST_HEAD);
	out->size += encode_head(kind, value, to);
}

void lam_cbor_put_string(lam_buffer *out, lam_cbor_kind kind, lam_str string)
{
	lam_cbor_put(out, kind, string.size);
	lam_buffer_add(out, string);
}

void lam_cbor_put_text(lam_buffer *out, const char *text)
{
	lam_cbor_put_string(out, LAM_CBOR_TEXT, lam_str_of(text));
}

void lam_cbor_put_pair(lam_buffer *out, const char *key, lam_cbor_kind kind, uint64_t value)
{
	lam_cbor_put_text(out, key);
	lam_cbor_put(out, kind, value);
}
