/* bst1_file.c: a file of BST1 records as a source. Several are named 0, 1, 2 and so on. */
#include "formats/bst1.h"

static bool recognizes(const char *path, const lam_file *file)
{
	(void)path;
	uint8_t header[LAM_BST1_MAX_HEADER];
	return file && lam_bst1_starts(header, lam_bst1_peek(file->fd, header, NULL));
}

static bool open_records(lam_source *source, const lam_file *file, lam_err *err)
{
	if (!lam_bst1_starts(file->data, file->size))
		file = source->private = lam_bst1_inflate(file, err);
	for (size_t at = 0; file && at < file->size;) {
		lam_tensor record;
		if (!lam_bst1_parse(file->data + at, file->size - at, file->path, &record, err))
			return false;
		size_t values_at = at + lam_bst1_header_size(record.rank);
		at = values_at + record.count * record.type->bytes;

		char number[24];
		snprintf(number, sizeof number, "%zu", source->count);
		bool alone = source->count == 0 && at >= file->size;
		record.name = alone ? lam_source_stem(source, source->path) : number;
		record.file = file;
		if (!lam_source_add(source, record, values_at, err))
			return false;
	}
	return file != NULL;
}

static void close_inflated(lam_source *source)
{
	lam_file_close(source->private);
}

const lam_format_row lam_bst1_format = { "bst1", recognizes, open_records,
					 .close = close_inflated };
