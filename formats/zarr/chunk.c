/* chunk.c: finds a chunk's bytes in a Zarr store. A key is made of numbers alone. */
#include "formats/cursor.h"
#include "formats/folder.h"
#include "formats/zarr/array.h"

enum { SMALL_CHUNK = 1 << 20, SHORT_ROW = 1 << 10 }; /* bytes */

static char *path_of(const lam_zarr_array *a, int rank, const size_t *position)
{
	char key[24 * LAM_MAX_RANK], *end = stpcpy(key, a->prefixed ? "c" : rank ? "" : "0");
	for (int d = 0; d < rank; d++) {
		if (end > key)
			*end++ = a->separator;
		end += sprintf(end, "%zu", position[d] / a->per_file[d]);
	}
	return lam_format("%s/%s", a->folder, key);
}

/* A shard's index has an offset and a size for each chunk, both all ones if it is missing. */
static bool find_in_shard(const lam_tensor *tensor, const lam_chunk *chunk, lam_str *bytes,
			  lam_err *err)
{
	const lam_zarr_array *a = tensor->private;
	lam_zarr_store *store = tensor->source->private;
	size_t chunks = lam_volume(tensor->rank, a->per_file), within[LAM_MAX_RANK];
	size_t size = 16 * chunks + (a->index_has_crc ? 4 : 0);
	if (chunks > bytes->size / 16 || size > bytes->size)
		return lam_fail(err, "its shard is cut short");
	lam_str index = { bytes->data + (a->index_first ? 0 : bytes->size - size), size };
	if (a->index_has_crc && !json_object_get(store->checked, store->last->path)) {
		if (!lam_checksum_strip((lam_codec){ LAM_CRC32C }, &index, err))
			return lam_fail_within(err, "its shard's index");
		json_object_set_new_nocheck(store->checked, store->last->path, json_true());
	}

	for (int d = 0; d < tensor->rank; d++)
		within[d] = chunk->position[d] % a->per_file[d];
	lam_cursor entry = lam_cursor_on(index), shard = lam_cursor_on(*bytes);
	lam_cursor_take(&entry, lam_ravel(tensor->rank, a->per_file, within), 16);
	uint64_t offset = lam_cursor_uint(&entry, 8), length = lam_cursor_uint(&entry, 8);
	lam_cursor_take(&shard, offset, 1);
	*bytes = lam_cursor_take(&shard, length, 1);
	if ((offset & length) == UINT64_MAX)
		bytes->data = NULL;
	return !bytes->data || !shard.overrun || lam_fail(err, "lies outside its shard");
}

/* A walk comes back to each chunk of a band, perhaps for every row. Where it would take little each
 * time, a copy is cheaper than mapping the file again. */
static bool is_worth_keeping(const lam_tensor *tensor, const lam_chunk *chunk)
{
	const lam_grid *grid = tensor->private;
	return chunk->size <= SMALL_CHUNK ||
	       (lam_grid_band(tensor, grid->chunk) > 1 &&
		grid->chunk[tensor->rank - 1] * tensor->type->bytes < SHORT_ROW);
}

bool lam_zarr_fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const lam_zarr_array *a = tensor->private;
	lam_file **last = &((lam_zarr_store *)tensor->source->private)->last;
	if (a->unreadable)
		return lam_fail(err, "%s", a->unreadable);

	char *path = path_of(a, tensor->rank, chunk->position);
	bool fresh = !*last || strcmp((*last)->path, path) != 0;
	if (fresh)
		lam_file_close(*last);
	bool ok = !fresh || lam_folder_map(path, last, err);
	free(path);
	if (!ok || !*last)
		return ok;

	lam_str stored = lam_file_bytes(*last);
	if (a->sharded && !find_in_shard(tensor, chunk, &stored, err))
		return false;
	if (!stored.data)
		return true;
	return lam_chunk_decode(tensor, chunk, &a->codecs, stored, err) &&
	       (!is_worth_keeping(tensor, chunk) || lam_chunk_keep(tensor, chunk, err));
}
