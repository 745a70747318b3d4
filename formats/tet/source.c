/* source.c: a .tet file's datasets as tensors. */
#include <ctype.h>

#include "formats/codec.h"
#include "formats/folder.h"
#include "formats/packed.h"
#include "formats/tet/layout.h"

const char *lam_tet_resolve(const char *path, lam_arena *arena)
{
	lam_err ignored;
	lam_file *current;
	if (!lam_folder_map(lam_arena_format(arena, "%s/CURRENT", path), &current, &ignored) ||
	    !current)
		return path;
	char text[16] = "";
	memcpy(text, current->data, LAM_MIN(current->size, sizeof text - 1));
	lam_file_close(current);
	return isdigit((uint8_t)*text) ? lam_arena_format(arena, "%s/generations/%08lu/packed.tet",
							  path, strtoul(text, NULL, 10))
				       : path;
}

static bool recognizes(const char *path, const lam_file *file)
{
	if (file)
		return lam_str_begins(lam_file_bytes(file), LAM_TET_MAGIC);
	lam_arena arena = { 0 };
	bool is_package = lam_tet_resolve(path, &arena) != path;
	lam_arena_free(&arena);
	return is_package;
}

static bool fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const lam_tet_dataset *set = ((const lam_grid *)tensor->private)->private;
	const lam_tet_row *row = set->rows[chunk->index];
	const lam_codecs codecs = { row->codec == LAM_TET_ZSTD, { { LAM_ZSTD } } };
	lam_str stored = { (const char *)tensor->source->files[0]->data + row->offset,
			   row->stored_size };
	return lam_chunk_decode(tensor, chunk, &codecs, stored, err);
}

static bool open_tet(lam_source *source, const lam_file *file, lam_err *err)
{
	lam_arena *arena = &source->arena;
	lam_tet tet;
	if (!file && !lam_source_map(source, lam_tet_resolve(source->path, arena), &file, err))
		return false;
	if (!file)
		return lam_fail(err, "%s: its current generation is missing", source->path);
	if (!lam_tet_parse(&tet, file, arena, err))
		return false;
	if (lam_packed_recognizes(&tet))
		return lam_packed_open(source, &tet, err);
	for (lam_tet_dataset *set = tet.datasets; set < tet.datasets + tet.count; set++) {
		lam_tensor tensor = set->as;
		if (!tensor.data) {
			lam_grid *grid = tensor.private = lam_arena_alloc(arena, 1, sizeof *grid);
			*grid = (lam_grid){ .clipped = true, .fetch = fetch, .private = set };
			memcpy(grid->chunk, set->chunk, sizeof grid->chunk);
		}
		if (!lam_source_add(source, tensor, tensor.offset, err))
			return false;
	}
	return true;
}

const lam_format_row lam_tet_format = { "tet", recognizes, open_tet, lam_grid_read };
