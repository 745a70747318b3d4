/* source.c: opening a container and keeping its list. Reading values is in tensor.c. */
#include "formats/source.h"

#include <inttypes.h>
#include <unistd.h>

#include "formats/folder.h"
#include "formats/grid.h"
#include "formats/mistakes.h"

enum { TELLING = 32 << 20 }; /* bytes; only HDF5 may start so late, behind a user's block */

/* The first row to recognize a path opens it. Safetensors has no magic number, so it stays last. */
static const lam_format_row *const formats[] = {
	&lam_gguf_format, &lam_tet_format,	   &lam_stream_format,	    &lam_npy_format,
	&lam_bst1_format, &lam_zarr_format,	   &lam_bst1_folder_format, &lam_netcdf_format,
	&lam_hdf5_format, &lam_safetensors_format,
};

static int by_name(const void *a, const void *b)
{
	return strcmp((*(const lam_tensor *const *)a)->name, (*(const lam_tensor *const *)b)->name);
}

static int by_offset(const void *a, const void *b)
{
	const lam_tensor *x = *(const lam_tensor *const *)a, *y = *(const lam_tensor *const *)b;
	return x->offset != y->offset ? (x->offset > y->offset) - (x->offset < y->offset)
				      : (x > y) - (x < y);
}

static const lam_tensor **sorted(lam_source *source, size_t first,
				 int (*order)(const void *, const void *))
{
	size_t count = source->count - first;
	const lam_tensor **list = lam_arena_alloc(&source->arena, count, sizeof(void *));
	for (size_t i = 0; i < count; i++)
		list[i] = &source->tensors[first + i];
	qsort(list, count, sizeof(void *), order);
	return list;
}

static bool index_names(lam_source *source, lam_err *err)
{
	source->by_name = sorted(source, 0, by_name);
	for (size_t i = 1; i < source->count; i++)
		if (by_name(&source->by_name[i - 1], &source->by_name[i]) == 0)
			return lam_fail(err, "%s: two tensors are named %s", source->path,
					source->by_name[i]->name);
	return true;
}

static void keep(lam_source *source, lam_file *file)
{
	source->files = lam_grow(source->files, &source->file_capacity, source->file_count + 1,
				 sizeof(void *));
	source->files[source->file_count++] = file;
}

static const lam_format_row *format_of(const char *path, const lam_file *file)
{
	for (size_t i = 0; i < LAM_COUNT(formats); i++)
		if (formats[i]->recognizes(path, file))
			return formats[i];
	return NULL;
}

static bool has_format(const lam_file *file)
{
	return format_of(file->path, file) != NULL;
}

lam_file *lam_source_file_open(const char *path, lam_err *err)
{
	return lam_file_open_warily(path, TELLING, has_format, err);
}

static bool open_by_content(lam_source *source, const char *path, lam_err *err)
{
	struct stat s;
	bool is_folder = strcmp(path, "-") != 0 && stat(path, &s) == 0 && S_ISDIR(s.st_mode);
	lam_file *file = is_folder ? NULL : lam_source_file_open(path, err);
	if (!is_folder && !file)
		return false;
	if (file)
		keep(source, file);
	if (is_folder && access(path, R_OK | X_OK))
		return lam_fail_errno(err, path);
	source->path = file ? file->path : lam_arena_format(&source->arena, "%s", path);

	if ((source->format = format_of(path, file)))
		return source->format->open(source, file, err) && index_names(source, err);
	const char *why =
		file ? lam_mistaken_file(lam_file_bytes(file)) : lam_mistaken_folder(path);
	if (!why && file && lam_str_begins(lam_file_bytes(file), "{"))
		why = "is JSON; for a Hugging Face model or a Zarr store, name its folder";
	return lam_fail(err, "%s: %s", source->path,
			why ? why : "holds no model or tensors in a format that Lamina reads");
}

lam_source *lam_source_survey(const char *path, lam_lines *faults, lam_err *err)
{
	lam_source *source = lam_alloc(1, sizeof *source);
	source->faults = faults;
	source->chunks = lam_arena_alloc(&source->arena, 1, sizeof *source->chunks);
	if (!open_by_content(source, path, err)) {
		lam_source_close(source);
		return NULL;
	}
	source->faults = NULL;
	return source;
}

lam_source *lam_source_open(const char *path, lam_err *err)
{
	return lam_source_survey(path, NULL, err);
}

void lam_source_close(lam_source *source)
{
	if (!source)
		return;
	if (source->format && source->format->close)
		source->format->close(source);
	for (size_t i = 0; i < source->file_count; i++)
		lam_file_close(source->files[i]);
	lam_chunk_cache_free(source->chunks);
	lam_lines_free(&source->passed_over);
	free(source->files);
	free(source->tensors);
	lam_arena_free(&source->arena);
	free(source);
}

const lam_tensor *lam_source_find(const lam_source *source, const char *name)
{
	const lam_tensor *key = &(lam_tensor){ .name = name };
	const lam_tensor **found =
		bsearch(&key, source->by_name, source->count, sizeof(void *), by_name);
	return found ? *found : NULL;
}

bool lam_source_need_tensors(const lam_source *source, lam_err *err)
{
	if (source->count)
		return true;
	const char *why = lam_mistaken_folder(source->path);
	return lam_fail(err, "%s: %s", source->path, why ? why : "holds no tensors");
}

bool lam_source_companion(lam_source *source, const char *name, lam_str *out, lam_err *err)
{
	*out = (lam_str){ 0 };
	return !source->format->companion || source->format->companion(source, name, out, err);
}

bool lam_source_map(lam_source *source, const char *path, const lam_file **out, lam_err *err)
{
	lam_file *file;
	bool ok = lam_folder_map(path, &file, err);
	if (file)
		keep(source, file);
	*out = file;
	return ok;
}

static bool place(lam_tensor *tensor, uint64_t offset, lam_err *err)
{
	const lam_file *file = tensor->file;
	size_t size = lam_tensor_size(tensor);
	tensor->offset = offset;
	if (offset > file->size || size > file->size - offset)
		return lam_fail(err,
				"%s: cut short, perhaps half downloaded: it has %zu bytes, but "
				"tensor %s takes %zu from byte %" PRIu64,
				file->path, file->size, tensor->name, size, offset);
	tensor->data = file->data + offset;
	return true;
}

bool lam_source_add(lam_source *source, lam_tensor tensor, uint64_t offset, lam_err *err)
{
	if (source->count == LAM_MAX_TENSORS)
		return lam_fail(err, "%s: more than %d tensors", source->path, LAM_MAX_TENSORS);
	if (strlen(tensor.name) > LAM_MAX_NAME)
		return lam_fail(err, "%s: a tensor's name is longer than %d bytes", source->path,
				LAM_MAX_NAME);
	if (!lam_tensor_measure(&tensor, err))
		return lam_fail_within(err, "%s: tensor %s", source->path, tensor.name);
	if (tensor.file && !place(&tensor, offset, err) && !lam_source_tolerate(source, err))
		return false;

	tensor.name = lam_arena_format(&source->arena, "%s", tensor.name);
	tensor.source = source;
	source->tensors = lam_grow(source->tensors, &source->tensor_capacity, source->count + 1,
				   sizeof tensor);
	source->tensors[source->count++] = tensor;
	return true;
}

const char *lam_source_stem(lam_source *source, const char *path)
{
	if (strcmp(path, "standard input") == 0 || lam_starts_with(path, "/dev/fd/"))
		return "data";
	const char *name = basename(path);
	size_t length = strlen(name) - (lam_ends_with(name, ".gz") ? 3 : 0);
	const char *dot = memrchr(name, '.', length);
	return lam_arena_format(&source->arena, "%.*s",
				(int)(dot && dot > name ? (size_t)(dot - name) : length), name);
}

bool lam_source_tolerate(lam_source *source, const lam_err *err)
{
	if (source->faults)
		lam_lines_add(source->faults, "%s", err->text);
	return source->faults != NULL;
}

bool lam_source_check_overlap(lam_source *source, size_t first, lam_err *err)
{
	const lam_tensor **list = sorted(source, first, by_offset), *furthest = NULL;
	uint64_t end = 0;
	for (size_t i = 0; i < source->count - first; i++) {
		const lam_tensor *t = list[i];
		if (!t->data || !t->count)
			continue;
		if (furthest && t->offset < end) {
			lam_err_set(err, "%s: tensors %s and %s overlap", t->file->path,
				    furthest->name, t->name);
			if (!lam_source_tolerate(source, err))
				return false;
		}
		if (t->offset + lam_tensor_size(t) > end) {
			end = t->offset + lam_tensor_size(t);
			furthest = t;
		}
	}
	return true;
}
