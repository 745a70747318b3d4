/* safetensors.c: a safetensors file, or a Hugging Face folder of them.
 *
 *	u64 N, then N bytes of JSON, then the values, row-major and little-endian
 *	{"w": {"dtype": "F16", "shape": [2, 3], "data_offsets": [0, 12]}, "__metadata__": {...}}
 *
 * A folder has model.safetensors, or shards that model.safetensors.index.json names, or no weights
 * at all, which is enough for the token tools. Its other files are the companions. */
#include <libgen.h>

#include "formats/cursor.h"
#include "formats/folder.h"
#include "formats/json.h"
#include "formats/mistakes.h"

#define WHOLE "model.safetensors"
#define INDEX WHOLE ".index.json"

enum { MAX_SHARDS = 1000 };

static bool recognizes(const char *path, const lam_file *file)
{
	if (file) /* a length below 2^32, then an object */
		return file->size > 8 && memcmp(file->data + 4, "\0\0\0\0{", 5) == 0;
	return lam_folder_has(path, "*.safetensors*") || lam_folder_has(path, "config.json") ||
	       lam_folder_has(path, "tokenizer.*");
}

static bool read_sizes(const json_t *array, size_t *sizes, size_t most)
{
	for (size_t i = 0; i < LAM_MIN(json_array_size(array), most); i++) {
		const json_t *item = json_array_get(array, i);
		if (!json_is_integer(item) || json_integer_value(item) < 0)
			return false;
		sizes[i] = (size_t)json_integer_value(item);
	}
	return json_is_array(array) && json_array_size(array) <= most;
}

static bool read_entry(const json_t *entry, lam_tensor *t, size_t span[2], lam_err *err)
{
	const char *dtype = json_string_value(json_object_get(entry, "dtype"));
	const json_t *shape = json_object_get(entry, "shape");
	const json_t *offsets = json_object_get(entry, "data_offsets");
	t->type = dtype ? lam_type_named(dtype) : NULL;
	if (!t->type || t->type->block != 1)
		return lam_fail(err, "unsupported dtype %s", dtype ? dtype : "(none)");
	if (!read_sizes(shape, t->shape, LAM_MAX_RANK))
		return lam_fail(err, "its shape is no list of up to %d sizes", LAM_MAX_RANK);
	t->rank = (int)json_array_size(shape);
	if (json_array_size(offsets) != 2 || !read_sizes(offsets, span, 2) || span[0] > span[1])
		return lam_fail(err, "its data_offsets are not a start and an end");
	return true;
}

static bool add_tensor(lam_source *source, lam_tensor t, const json_t *entry, size_t start,
		       lam_err *err)
{
	size_t span[2] = { 0 };
	if (!read_entry(entry, &t, span, err))
		return lam_fail_within(err, "%s: tensor %.200s", t.file->path, t.name);
	if (!lam_source_add(source, t, start + span[0], err))
		return false;
	size_t size = lam_tensor_size(&source->tensors[source->count - 1]);
	return size == span[1] - span[0] ||
	       lam_fail(err, "%s: tensor %s: its shape takes %zu bytes, its data_offsets %zu",
			t.file->path, t.name, size, span[1] - span[0]);
}

static bool add_file(lam_source *source, const lam_file *file, lam_err *err)
{
	if (!recognizes(NULL, file)) {
		const char *why = lam_mistaken_file(lam_file_bytes(file));
		return lam_fail(err, "%s: %s", file->path, why ? why : "is no safetensors file");
	}
	lam_cursor c = lam_cursor_on(lam_file_bytes(file));
	lam_str text = lam_cursor_string(&c);
	if (c.overrun)
		return lam_fail(err, "%s: cut short in its header, perhaps half downloaded",
				file->path);
	json_t *header = lam_json_parse(text, file->path, err), *entry;
	const char *name;
	size_t first = source->count;
	bool ok = header != NULL;
	json_object_foreach (header, name, entry)
		if (ok && strcmp(name, "__metadata__") != 0)
			ok = add_tensor(source, (lam_tensor){ .name = name, .file = file }, entry,
					file->size - c.left, err);
	json_decref(header);
	return ok && lam_source_check_overlap(source, first, err);
}

/* Maps a file of the folder, once. Where there is none, *file is NULL. */
static bool map_member(lam_source *source, const char *name, const lam_file **file, lam_err *err)
{
	const char *folder = source->private;
	const char *path = lam_arena_format(&source->arena, "%s%s%s", folder,
					    lam_ends_with(folder, "/") ? "" : "/", name);
	for (size_t i = 0; i < source->file_count; i++)
		if (strcmp((*file = source->files[i])->path, path) == 0)
			return true;
	return lam_source_map(source, path, file, err);
}

static bool companion(lam_source *source, const char *name, lam_str *out, lam_err *err)
{
	const lam_file *file = NULL;
	if (source->private && !map_member(source, name, &file, err))
		return false;
	if (file)
		*out = lam_file_bytes(file);
	return true;
}

static bool add_shard(lam_source *source, const char *name, lam_err *err)
{
	const lam_file *file;
	if (source->file_count > MAX_SHARDS)
		return lam_fail(err, "%s: more than %d shards", source->path, MAX_SHARDS);
	if (!map_member(source, name, &file, err))
		return false;
	return file ? add_file(source, file, err)
		    : lam_fail(err, "%s: the shard %s is missing", source->path, name);
}

static bool add_indexed(lam_source *source, json_t *map, lam_err *err)
{
	if (!json_is_object(map))
		return lam_fail(err, "%s: " INDEX " has no weight_map", source->path);
	json_t *seen = json_object(), *value;
	const char *tensor;
	bool ok = true;
	json_object_foreach (map, tensor, value) {
		const char *shard = json_string_value(value);
		if (!shard || strchr(shard, '/'))
			ok = lam_fail(err, "%s: " INDEX " puts %.200s in no file of this folder",
				      source->path, tensor);
		else if (!json_object_get(seen, shard))
			ok = add_shard(source, shard, err);
		if (!ok)
			break;
		json_object_set_new(seen, shard, json_true());
	}
	json_decref(seen);
	return ok;
}

/* Without an index, only their names say that shards belong together. */
static bool add_unindexed(lam_source *source, lam_err *err)
{
	const char **names = lam_folder_list(source->path, "*.safetensors", &source->arena);
	if (lam_folder_has(source->path, "model-*-of-*.safetensors"))
		return lam_fail(err, "%s: has shards, but " INDEX " is missing", source->path);
	for (; *names; names++)
		if (!add_shard(source, *names, err))
			return false;
	return true;
}

/* `private` is the folder of the companions: for a lone file, the one that it lies in. */
static bool open_safetensors(lam_source *source, const lam_file *file, lam_err *err)
{
	char *path = lam_arena_format(&source->arena, "%s", source->path);
	if (file) {
		source->private = lam_ends_with(path, ".safetensors") ? dirname(path) : NULL;
		return add_file(source, file, err);
	}
	source->private = path;
	if (lam_folder_has(path, WHOLE))
		return add_shard(source, WHOLE, err);
	json_t *index;
	if (!lam_json_companion(source, INDEX, &index, err))
		return false;
	bool ok = index ? add_indexed(source, json_object_get(index, "weight_map"), err)
			: add_unindexed(source, err);
	json_decref(index);
	return ok;
}

const lam_format_row lam_safetensors_format = { "safetensors", recognizes, open_safetensors,
						.companion = companion };
