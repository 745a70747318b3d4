/* metadata.c: what zarr.json and .zarray say of an array. */
#include "base/half.h"
#include "formats/npy.h"
#include "formats/zarr/array.h"

static bool is(const char *text, const char *word)
{
	return strcmp(text, word) == 0;
}

/* Version 3 writes an extension as its name, or as {"name": ..., "configuration": {...}}. */
static const char *name_of(const json_t *extension)
{
	return json_is_string(extension) ? json_string_value(extension)
					 : lam_json_text(extension, "name");
}

static const json_t *settings_of(const json_t *extension)
{
	return json_object_get(extension, "configuration");
}

static bool read_extents(const json_t *object, const char *key, int rank, json_int_t least,
			 size_t *out, lam_err *err)
{
	const json_t *list = json_object_get(object, key);
	bool sound = json_is_array(list) && json_array_size(list) == (size_t)rank;
	for (int d = 0; sound && d < rank; d++) {
		const json_t *extent = json_array_get(list, (size_t)d);
		sound = json_is_integer(extent) && json_integer_value(extent) >= least;
		out[d] = (size_t)json_integer_value(extent);
	}
	return sound ||
	       lam_fail(err, "%s is not a list of %d whole numbers from %lld up", key, rank, least);
}

/* A missing key means the usual one. */
static bool read_either(const json_t *object, const char *key, const char *usual, const char *other,
			bool *is_other, lam_err *err)
{
	*is_other = lam_json_is(object, key, other);
	return *is_other || lam_json_is(object, key, usual) || lam_json_is(object, key, "") ||
	       lam_fail(err, "%s is neither \"%s\" nor \"%s\"", key, usual, other);
}

static const lam_type *type_named(const char *name)
{
	static const char *const names[LAM_TYPES] = {
		[LAM_F16] = "float16",	 [LAM_F32] = "float32", [LAM_F64] = "float64",
		[LAM_I8] = "int8",	 [LAM_I16] = "int16",	[LAM_I32] = "int32",
		[LAM_I64] = "int64",	 [LAM_U8] = "uint8",	[LAM_U16] = "uint16",
		[LAM_U32] = "uint32",	 [LAM_U64] = "uint64",	[LAM_BOOL] = "bool",
		[LAM_BF16] = "bfloat16",
	};
	for (size_t id = 0; id < LAM_TYPES; id++)
		if (names[id] && is(name, names[id]))
			return &lam_types[id];
	return NULL;
}

static uint64_t bits_of(const json_t *fill, const lam_type *type)
{
	const char *text = json_string_value(fill);
	if (text && lam_starts_with(text, "0x"))
		return strtoull(text, NULL, 16);
	double x = text ? strtod(text, NULL) : json_number_value(fill); /* "NaN", "-Infinity" */
	uint64_t bits;
	memcpy(&bits, &x, sizeof bits);
	switch (lam_type_id_of(type)) {
	case LAM_F64:
		return bits;
	case LAM_F32:
		return lam_bits_of((float)x);
	case LAM_F16:
		return lam_to_f16((float)x);
	case LAM_BF16:
		return lam_to_bf16((float)x);
	default: /* jansson's integers end at 2^63, and larger ones come as reals */
		return json_is_integer(fill)   ? (uint64_t)json_integer_value(fill)
		       : x >= 0x1p64	       ? UINT64_MAX
		       : x > 0		       ? (uint64_t)x
		       : x >= -0x1p63 && x < 0 ? (uint64_t)(int64_t)x
					       : json_is_true(fill);
	}
}

static bool add_codec(lam_zarr_array *a, const char *name, const json_t *settings, lam_err *err)
{
	static const struct {
		const char *name;
		lam_codec codec;
	} known[] = { { "zstd", { LAM_ZSTD } },
		      { "gzip", { LAM_DEFLATE } },
		      { "zlib", { LAM_DEFLATE } },
		      { "blosc", { LAM_BLOSC } },
		      { "shuffle", { LAM_SHUFFLE } },
		      { "crc32c", { LAM_CRC32C } },
		      { "fletcher32", { LAM_FLETCHER32 } } };
	const json_t *width = json_object_get(settings, "elementsize");
	const char *bare = name + (lam_starts_with(name, "numcodecs.") ? strlen("numcodecs.") : 0);
	for (size_t i = 0; i < LAM_COUNT(known); i++)
		if (is(bare, known[i].name))
			return lam_codecs_add(
				&a->codecs,
				(lam_codec){ known[i].codec.kind,
					     width ? (size_t)json_integer_value(width) : 4 },
				err);
	return lam_fail(err, "Lamina lacks the codec \"%s\"", name);
}

static bool read_v2_codecs(const json_t *metadata, lam_zarr_array *a, int rank, lam_err *err)
{
	const json_t *filters = json_object_get(metadata, "filters");
	const json_t *compressor = json_object_get(metadata, "compressor");
	bool fortran;
	if (!read_either(metadata, "order", "C", "F", &fortran, err))
		return false;
	a->grid.order = fortran ? lam_fortran_order(rank) : NULL;
	for (size_t i = 0; i < json_array_size(filters); i++) {
		const json_t *filter = json_array_get(filters, i);
		if (!add_codec(a, lam_json_text(filter, "id"), filter, err))
			return false;
	}
	return !json_is_object(compressor) ||
	       add_codec(a, lam_json_text(compressor, "id"), compressor, err);
}

static bool add_transpose(lam_zarr_array *a, const json_t *settings, int rank, lam_err *err)
{
	size_t order[LAM_MAX_RANK];
	int composed[LAM_MAX_RANK] = { 0 };
	unsigned seen = 0;
	if (!read_extents(settings, "order", rank, 0, order, err))
		return false;
	for (int d = 0; d < rank && order[d] < (size_t)rank; d++) {
		seen |= 1u << order[d];
		composed[d] = a->grid.order ? a->order[order[d]] : (int)order[d];
	}
	a->grid.order = memcpy(a->order, composed, sizeof composed);
	return seen == (1u << rank) - 1 || lam_fail(err, "order is no permutation of the axes");
}

static bool add_shards(lam_zarr_array *a, const json_t *settings, int rank, lam_err *err)
{
	size_t inner[LAM_MAX_RANK];
	if (!read_extents(settings, "chunk_shape", rank, 1, inner, err))
		return false;
	for (int d = 0; d < rank; d++) {
		if (a->grid.chunk[d] % inner[d])
			return lam_fail(err, "its chunks do not divide its shards");
		a->per_file[d] = a->grid.chunk[d] / inner[d];
		a->grid.chunk[d] = inner[d];
	}
	const json_t *steps = json_object_get(settings, "index_codecs"),
		     *first = json_array_get(steps, 0);
	a->sharded = true;
	a->index_first = lam_json_is(settings, "index_location", "start");
	a->index_has_crc = is(name_of(json_array_get(steps, 1)), "crc32c");
	return (is(name_of(first), "bytes") && !lam_json_is(settings_of(first), "endian", "big") &&
		json_array_size(steps) == 1u + a->index_has_crc) ||
	       lam_fail(err, "Lamina lacks the codecs of its shards' index");
}

static bool read_v3_codecs(const json_t *holder, lam_zarr_array *a, int rank, lam_err *err)
{
	const json_t *codecs = json_object_get(holder, "codecs");
	if (json_array_size(json_object_get(holder, "storage_transformers")))
		return lam_fail(err, "Lamina has no storage transformers");
	for (size_t i = 0; i < json_array_size(codecs); i++) {
		const char *name = name_of(json_array_get(codecs, i));
		const json_t *settings = settings_of(json_array_get(codecs, i));
		if (is(name, "sharding_indexed") && json_array_size(codecs) == 1 && !a->sharded)
			return add_shards(a, settings, rank, err) &&
			       read_v3_codecs(settings, a, rank, err);
		bool ok = is(name, "bytes")	  ? read_either(settings, "endian", "little", "big",
								&a->grid.big_endian, err)
			  : is(name, "transpose") ? add_transpose(a, settings, rank, err)
						  : add_codec(a, name, settings, err);
		if (!ok)
			return false;
	}
	return true;
}

static bool read_keys(const json_t *metadata, bool v3, lam_zarr_array *a, lam_err *err)
{
	const json_t *encoding = json_object_get(metadata, "chunk_key_encoding");
	const char *separator = v3 ? lam_json_text(settings_of(encoding), "separator")
				   : lam_json_text(metadata, "dimension_separator");
	a->prefixed = v3 && is(name_of(encoding), "default");
	if (v3 && !a->prefixed && !is(name_of(encoding), "v2"))
		return lam_fail(err, "unknown chunk_key_encoding");
	a->separator = *separator ? *separator : a->prefixed ? '/' : '.';
	return !*separator || is(separator, "/") || is(separator, ".") ||
	       lam_fail(err, "the separator of keys is neither / nor .");
}

bool lam_zarr_describe(const json_t *metadata, lam_zarr_array *a, lam_tensor *tensor,
		       lam_arena *arena, lam_err *err)
{
	json_int_t version = json_integer_value(json_object_get(metadata, "zarr_format"));
	size_t rank = json_array_size(json_object_get(metadata, "shape"));
	const json_t *grid = json_object_get(metadata, "chunk_grid");
	bool v3 = version == 3;
	if (version != 2 && !v3)
		return lam_fail(err, "zarr_format is neither 2 nor 3");
	if (rank > LAM_MAX_RANK)
		return lam_fail(err, "rank %zu is above the limit of %d", rank, LAM_MAX_RANK);
	if (v3 && !is(name_of(grid), "regular"))
		return lam_fail(err, "its chunk_grid is not regular");
	tensor->rank = (int)rank;
	tensor->type = v3 ? type_named(name_of(json_object_get(metadata, "data_type")))
			  : lam_npy_type(lam_json_text(metadata, "dtype"), &a->grid.big_endian);
	if (!read_extents(metadata, "shape", tensor->rank, 0, tensor->shape, err) ||
	    !read_extents(v3 ? settings_of(grid) : metadata, v3 ? "chunk_shape" : "chunks",
			  tensor->rank, lam_volume(tensor->rank, tensor->shape) > 0, a->grid.chunk,
			  err) ||
	    !read_keys(metadata, v3, a, err))
		return false;

	for (int d = 0; d < tensor->rank; d++) {
		a->grid.chunk[d] = LAM_MAX(a->grid.chunk[d], 1);
		a->per_file[d] = 1;
	}
	lam_err why;
	if (!(v3 ? read_v3_codecs : read_v2_codecs)(metadata, a, tensor->rank, &why)) {
		a->unreadable = lam_arena_format(arena, "%s", why.text);
		a->grid.order = NULL;
	}
	if (tensor->type) {
		uint64_t fill = bits_of(json_object_get(metadata, "fill_value"), tensor->type);
		if (a->grid.big_endian)
			fill = __builtin_bswap64(fill) >> (64 - 8 * tensor->type->bytes);
		memcpy(a->grid.fill, &fill, sizeof fill);
	}
	return true;
}
