/* store.c: a Zarr folder as a source. Its arrays are named by their paths within it. */
#include <errno.h>
#include <unistd.h>

#include "formats/folder.h"
#include "formats/zarr/array.h"

enum { MAX_DEPTH = 64 };

/* Returns the path of the file that makes a folder an array or a group, or NULL. */
static const char *metadata_in(const char *folder, lam_arena *arena)
{
	static const char *const names[] = { "zarr.json", ".zarray", ".zgroup" };
	for (size_t i = 0; i < LAM_COUNT(names); i++) {
		const char *path = lam_arena_format(arena, "%s/%s", folder, names[i]);
		if (access(path, F_OK) == 0 || errno == EACCES) /* which reading it will report */
			return path;
	}
	return NULL;
}

static bool recognizes(const char *path, const lam_file *file)
{
	lam_arena arena = { 0 };
	bool found = !file && metadata_in(path, &arena);
	lam_arena_free(&arena);
	return found;
}

static json_t *load(const char *path, lam_err *err)
{
	lam_file *file;
	if (!lam_folder_map(path, &file, err))
		return NULL;
	json_t *root = lam_json_parse(file ? lam_file_bytes(file) : lam_str_of(""), path, err);
	lam_file_close(file);
	return root;
}

static bool add_array(lam_source *source, const char *folder, const char *name, const char *path,
		      const json_t *metadata, lam_err *err)
{
	lam_zarr_array *array = lam_arena_alloc(&source->arena, 1, sizeof *array);
	*array = (lam_zarr_array){ { .fetch = lam_zarr_fetch }, folder };
	lam_tensor tensor = { name, .private = array };
	if (!lam_zarr_describe(metadata, array, &tensor, &source->arena, err))
		return lam_fail_within(err, "%s", path);
	if (!tensor.type)
		lam_lines_add(&source->passed_over, "%s, which is not of plain real numbers", name);
	return !tensor.type || lam_source_add(source, tensor, 0, err);
}

/* An array at the root has its folder's name. */
static const char *root_name(lam_source *source)
{
	char *whole = realpath(source->path, NULL);
	const char *name = lam_source_stem(source, whole ? whole : source->path);
	free(whole);
	return name;
}

static bool add_node(lam_source *source, const char *folder, int depth, lam_err *err);

static bool add_children(lam_source *source, const char *folder, int depth, lam_err *err)
{
	lam_arena *arena = &source->arena;
	if (depth == MAX_DEPTH)
		return lam_fail(err, "%s: groups nest more than %d deep", source->path, MAX_DEPTH);
	for (const char **name = lam_folder_list(folder, "*", arena); *name; name++) {
		const char *child = lam_arena_format(arena, "%s/%s", folder, *name);
		struct stat s;
		if (lstat(child, &s) == 0 && S_ISDIR(s.st_mode)) {
			if (!add_node(source, child, depth + 1, err))
				return false;
		} else if (metadata_in(child, arena)) {
			lam_lines_add(&source->passed_over, "%s, which is a link",
				      child + strlen(source->path) + 1);
		}
	}
	return true;
}

static bool add_node(lam_source *source, const char *folder, int depth, lam_err *err)
{
	const char *path = metadata_in(folder, &source->arena);
	if (!path)
		return true;
	json_t *metadata = load(path, err);
	if (!metadata)
		return false;
	bool is_group =
		lam_ends_with(path, ".zgroup") || lam_json_is(metadata, "node_type", "group");
	bool ok =
		is_group || add_array(source, folder,
				      depth ? folder + strlen(source->path) + 1 : root_name(source),
				      path, metadata, err);
	json_decref(metadata);
	return is_group ? add_children(source, folder, depth, err) : ok;
}

static bool open_store(lam_source *source, const lam_file *file, lam_err *err)
{
	(void)file;
	lam_zarr_store *store = source->private = lam_arena_alloc(&source->arena, 1, sizeof *store);
	store->checked = json_object();
	return add_node(source, source->path, 0, err);
}

static void close_store(lam_source *source)
{
	lam_zarr_store *store = source->private;
	lam_file_close(store->last);
	json_decref(store->checked);
}

const lam_format_row lam_zarr_format = { "zarr", recognizes, open_store, lam_grid_read,
					 .close = close_store };
