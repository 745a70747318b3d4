/* chunk.c: finds a chunk's bytes in a Zarr store. A key is made of numbers alone. */
#include "formats/cursor.h"
#include "formats/folder.h"
#include "formats/zarr/array.h"

/* A walk comes back to each chunk of a band many times. Small ones are cheaper kept than mapped. */
enum { KEEP_UP_TO = 1 << 20 };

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
static bool find_in_shard(const lam_tensor *tensor, const lam_chunk *chunk, bool fresh,
			  lam_str *bytes, lam_err *err)
{
	const lam_zarr_array *a = tensor->private;
	size_t chunks = lam_volume(tensor->rank, a->per_file), within[LAM_MAX_RANK];
	size_t size = 16 * chunks + (a->index_has_crc ? 4 : 0);
	if (chunks > bytes->size / 16 || size > bytes->size)
		return lam_fail(err, "its shard is cut short");
	lam_str index = { bytes->data + (a->index_first ? 0 : bytes->size - size), size };
	if (fresh && a->index_has_crc &&
	    !lam_checksum_strip((lam_codec){ LAM_CRC32C }, &index, err))
		return lam_fail_within(err, "its shard's index");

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

bool lam_zarr_fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const lam_zarr_array *a = tensor->private;
	lam_file **last = tensor->source->private;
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
	if (a->sharded && !find_in_shard(tensor, chunk, fresh, &stored, err))
		return false;
	if (!stored.data)
		return true;
	return lam_chunk_decode(tensor, chunk, &a->codecs, stored, err) &&
	       (chunk->size > KEEP_UP_TO || lam_chunk_keep(tensor, chunk, err));
}
