/* parse.c: the front of a .tet file. Nothing is allocated that the file's own bytes do not back. */
#include "formats/cursor.h"
#include "formats/grid.h"
#include "formats/mistakes.h"
#include "formats/tet/layout.h"

static const void *take(lam_cursor *c, size_t size)
{
	return lam_cursor_take(c, 1, size).data;
}

static bool parse_record(lam_cursor *c, lam_tet_dataset *set, lam_arena *arena, lam_err *err)
{
	const lam_tet_record *record = take(c, sizeof *record);
	if (c->overrun)
		return lam_fail(err, "its record is missing");
	if (record->name_size > LAM_MAX_NAME)
		return lam_fail(err, "its name is longer than %d bytes", LAM_MAX_NAME);
	if (record->rank < 1 || record->rank > LAM_MAX_RANK)
		return lam_fail(err, "rank %u is not 1 to %d", record->rank, LAM_MAX_RANK);
	if (record->tag == 0 || record->tag >= LAM_TET_TAGS)
		return lam_fail(err, "unknown type %u", record->tag);
	const char *name = take(c, lam_round_up(record->name_size, 8));
	const uint64_t *extents = take(c, 16 * record->rank);
	if (c->overrun)
		return lam_fail(err, "its record is cut short");
	if (memchr(name, 0, record->name_size))
		return lam_fail(err, "its name holds a zero byte");

	lam_tensor *as = &set->as;
	*as = (lam_tensor){ lam_arena_format(arena, "%.*s", (int)record->name_size, name),
			    lam_tet_types[record->tag], (int)record->rank };
	for (int d = 0; d < as->rank; d++) {
		as->shape[d] = extents[d];
		if (!(set->chunk[d] = extents[as->rank + d]))
			return lam_fail(err, "its chunks have an extent of zero");
	}
	as->count = lam_volume(as->rank, as->shape);
	set->chunks = lam_grid_counts(as, set->chunk, (size_t[LAM_MAX_RANK]){ 0 });
	return as->count <= PTRDIFF_MAX / 8 || lam_fail(err, "its shape is too large");
}

static bool parse_records(lam_tet *tet, lam_cursor records, lam_arena *arena, lam_err *err)
{
	if (tet->count > LAM_MAX_TENSORS)
		return lam_fail(err, "more than %d datasets", LAM_MAX_TENSORS);
	if (tet->count > records.left / (sizeof(lam_tet_record) + 16))
		return lam_fail(err, "there are no records for its %zu datasets", tet->count);
	tet->datasets = lam_arena_alloc(arena, tet->count, sizeof *tet->datasets);
	for (size_t i = 0; i < tet->count; i++)
		if (!parse_record(&records, &tet->datasets[i], arena, err))
			return lam_fail_within(err, "dataset %zu", i);
	return records.left == 0 || lam_fail(err, "bytes are left over after the dataset records");
}

static bool place_row(const lam_tet *tet, lam_tet_dataset *set, const lam_tet_row *row,
		      lam_err *err)
{
	size_t counts[LAM_MAX_RANK], position[LAM_MAX_RANK];
	lam_grid_counts(&set->as, set->chunk, counts);
	for (int d = 0; d < set->as.rank; d++)
		if ((position[d] = row->position[d]) >= counts[d])
			return lam_fail(err, "a chunk lies off its grid");
	size_t index = lam_ravel(set->as.rank, counts, position);
	size_t size = lam_grid_chunk(&set->as, set->chunk, index).size;
	size_t end = (size_t)((const uint8_t *)tet->footer.data - tet->file->data);

	if (set->rows[index])
		return lam_fail(err, "chunk %zu is listed twice", index);
	if (row->codec > LAM_TET_ZSTD)
		return lam_fail(err, "chunk %zu has the unknown codec %u", index, row->codec);
	if (row->raw_size != size || (row->codec == LAM_TET_RAW && row->stored_size != size))
		return lam_fail(err, "chunk %zu is not listed with the %zu bytes of its shape",
				index, size);
	if (row->offset < tet->payloads)
		return lam_fail(err, "chunk %zu lies within the header", index);
	if (row->offset > end || row->stored_size > end - row->offset)
		return lam_fail(err, "chunk %zu %s", index,
				tet->footer_version ? "runs into the footer"
						    : "is cut short, perhaps half downloaded");
	set->rows[index] = row;
	return true;
}

static void find_run(const lam_file *file, lam_tet_dataset *set)
{
	if (!set->chunks || lam_grid_band(&set->as, set->chunk) > 1)
		return;
	uint64_t start = set->rows[0]->offset, end = start;
	for (size_t i = 0; i < set->chunks; end += set->rows[i++]->stored_size)
		if (set->rows[i]->codec != LAM_TET_RAW || set->rows[i]->offset != end)
			return;
	set->as.file = file;
	set->as.offset = start;
	set->as.data = file->data + start;
}

static bool parse_rows(lam_tet *tet, const lam_tet_row *rows, lam_arena *arena, lam_err *err)
{
	const lam_tet_row **slots = lam_arena_alloc(arena, tet->chunks, sizeof(void *));
	size_t left = tet->chunks;
	for (lam_tet_dataset *set = tet->datasets; set < tet->datasets + tet->count; set++) {
		if (set->chunks > left)
			return lam_fail(err, "dataset %s: the index lacks chunks", set->as.name);
		left -= set->chunks;
		set->rows = slots + left;
	}
	/* With no fewer rows than places, and no place taken twice, every place is filled. */
	for (const lam_tet_row *row = rows; row < rows + tet->chunks; row++) {
		if (row->dataset >= tet->count)
			return lam_fail(err, "row %td of the index names no dataset", row - rows);
		lam_tet_dataset *set = &tet->datasets[row->dataset];
		if (!place_row(tet, set, row, err))
			return lam_fail_within(err, "dataset %s", set->as.name);
	}
	for (size_t i = 0; i < tet->count; i++)
		find_run(tet->file, &tet->datasets[i]);
	return true;
}

static bool find_footer(lam_tet *tet, lam_err *err)
{
	const lam_tet_tail *tail = (const void *)(tet->footer.data - sizeof *tail);
	size_t room = tet->file->size - tet->payloads;
	if (room < sizeof *tail || memcmp(tail->magic, LAM_TET_TAIL_MAGIC, 4) != 0)
		return lam_fail(err, "cut short, perhaps half downloaded: its footer is missing");
	if (tail->version != 1 && tail->version != 2)
		return lam_fail(err, "unknown footer version %u", tail->version);
	if (tail->json_size > room - sizeof *tail)
		return lam_fail(err, "the footer is longer than the file");
	tet->footer = (lam_str){ (const char *)tail - tail->json_size, tail->json_size };
	tet->footer_version = tail->version;
	return true;
}

static bool parse(lam_tet *tet, lam_arena *arena, lam_err *err)
{
	lam_cursor c = lam_cursor_on(lam_file_bytes(tet->file));
	const lam_tet_superblock *super = take(&c, sizeof *super);
	const char *mistake = lam_mistaken_file(lam_file_bytes(tet->file));
	if (c.overrun || memcmp(super->magic, LAM_TET_MAGIC, 4) != 0)
		return lam_fail(err, "%s",
				mistake ? mistake
					: "not a .tet file, or cut short in its first bytes");
	if (super->version != LAM_TET_VERSION)
		return lam_fail(err, "unknown .tet layout version %u", super->version);

	tet->count = super->datasets;
	lam_str records = tet->count ? lam_cursor_string(&c) : lam_cursor_take(&c, 0, 1);
	size_t index_at = tet->file->size - c.left;
	const lam_tet_index *index = tet->count ? take(&c, sizeof *index) : NULL;
	tet->chunks = index && !c.overrun ? index->rows : 0;
	const void *rows = lam_cursor_take(&c, tet->chunks, sizeof(lam_tet_row)).data;
	tet->payloads = tet->file->size - c.left;
	if (c.overrun)
		return lam_fail(err, "cut short in its header, perhaps half downloaded");
	if (super->index != index_at || super->index_size != tet->payloads - index_at)
		return lam_fail(err, "the superblock misplaces the index");
	if (index && (memcmp(index->magic, LAM_TET_INDEX_MAGIC, 4) != 0 ||
		      index->version != LAM_TET_VERSION))
		return lam_fail(err, "the index has a wrong magic number or an unknown version");

	return (!(super->flags & LAM_TET_HAS_FOOTER) || find_footer(tet, err)) &&
	       parse_records(tet, lam_cursor_on(records), arena, err) &&
	       parse_rows(tet, rows, arena, err);
}

bool lam_tet_parse(lam_tet *tet, const lam_file *file, lam_arena *arena, lam_err *err)
{
	*tet = (lam_tet){ file, .footer = { (const char *)file->data + file->size } };
	return parse(tet, arena, err) || lam_fail_within(err, "%s", file->path);
}
