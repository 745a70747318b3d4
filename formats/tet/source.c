/* source.c: a .tet file's datasets as tensors. */
#include "formats/codec.h"
#include "formats/packed.h"
#include "formats/tet/layout.h"

const char *lam_tet_resolve(const char *path, lam_arena *arena)
{
	char text[16] = "";
	FILE *current = fopen(lam_arena_format(arena, "%s/CURRENT", path), "re");
	if (!current)
		return path;
	bool numbered = fgets(text, sizeof text, current) && strspn(text, "0123456789");
	fclose(current);
	return numbered ? lam_arena_format(arena, "%s/generations/%08lu/packed.tet", path,
					   strtoul(text, NULL, 10))
			: path;
}

static bool recognizes(const char *path, const lam_file *file)
{
	if (file)
		return file->size >= 4 && memcmp(file->data, LAM_TET_MAGIC, 4) == 0;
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
	if (!file && !(file = lam_source_map(source, lam_tet_resolve(source->path, arena), err)))
		return false;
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
