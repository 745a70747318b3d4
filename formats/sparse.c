/* sparse.c: a header of a few bytes can claim an array that is all fill, and would take years to
 * read. Listing it and slicing it are fine, so the limit is on how much is read. */
#include <fts.h>

#include "formats/grid.h"

/* As powers of two. Either takes some seconds. */
enum { FREE_VALUES = 32, FREE_CHUNKS = 22 };
enum { VALUES_A_BYTE = 15 }; /* the most that zstd achieves */

static bool folder_has_bytes(const char *path, size_t needed)
{
	size_t found = 0;
	FTS *tree = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	for (FTSENT *entry; tree && found < needed && (entry = fts_read(tree));)
		found += entry->fts_info == FTS_F || entry->fts_info == FTS_SL
				 ? (size_t)entry->fts_statp->st_size
				 : 0;
	if (tree)
		fts_close(tree);
	return found >= needed;
}

static size_t beyond(size_t count, int power)
{
	return count - LAM_MIN(count, (size_t)1 << power);
}

bool lam_tensor_may_read(const lam_tensor *tensor, size_t count, lam_err *err)
{
	const lam_source *source = tensor->source;
	if (tensor->data || !count || source->format->read != lam_grid_read)
		return true;
	const lam_grid *grid = tensor->private;
	size_t chunks =
		count / lam_volume(tensor->rank, lam_grid_chunk(tensor, grid->chunk, 0).extent);
	size_t needed =
		LAM_MAX(beyond(count, FREE_VALUES) >> VALUES_A_BYTE, beyond(chunks, FREE_CHUNKS));
	if (!needed || (source->file_count ? source->files[0]->size >= needed
					   : folder_has_bytes(source->path, needed)))
		return true;
	return lam_fail(err,
			"%s: %s: is nearly all fill, of which 2^%d values or 2^%d chunks can be "
			"read at a time",
			source->path, tensor->name, FREE_VALUES, FREE_CHUNKS);
}
