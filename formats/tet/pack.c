/* pack.c: any source's tensors as ordinary datasets. */
#include "formats/grid.h"
#include "formats/tet.h"
#include "formats/view.h"

/* A slice of a compressed array decodes whole chunks, and every thread needs one to compress. */
enum { RAW_CHUNK = 16 << 20, ZSTD_CHUNK = 1 << 20 };

bool lam_tet_parse_chunk(const char *text, lam_tet_options *options, lam_err *err)
{
	options->rank = 0;
	for (const char *at = text; options->rank < LAM_MAX_RANK;) {
		char *end;
		long long extent = strtoll(at, &end, 10);
		if (extent <= 0)
			break;
		options->chunk[options->rank++] = (size_t)extent;
		at = end + strspn(end, " ");
		if (!*at)
			return true;
		if (!strchr(",xX", *at++))
			break;
	}
	return lam_fail(err, "chunk shape %s: expected up to %d positive numbers, such as 64,64",
			text, LAM_MAX_RANK);
}

static lam_tet_dataset plan(const lam_tensor *tensor, const lam_tet_options *options)
{
	lam_tet_dataset set = { lam_view_of(tensor).as, .zstd = options->zstd };
	set.as.type = lam_tet_widen(set.as.type);
	if (options->rank == 0)
		lam_grid_runs(&set.as, options->zstd ? ZSTD_CHUNK : RAW_CHUNK, set.chunk);
	else
		memcpy(set.chunk, options->chunk, (size_t)options->rank * sizeof *set.chunk);
	return set;
}

typedef struct {
	lam_tet_writer *writer;
	size_t value_size;
} destination;

static bool write_slab(void *context, const void *values, size_t count, lam_err *err)
{
	const destination *to = context;
	return lam_tet_write(to->writer, values, count * to->value_size, err);
}

bool lam_tet_pack(const lam_source *source, const char *path, const lam_tet_options *options,
		  lam_err *err)
{
	lam_tet_dataset *sets = lam_alloc(source->count, sizeof *sets);
	uint64_t total = 0;
	for (size_t i = 0; i < source->count; i++) {
		sets[i] = plan(&source->tensors[i], options);
		total += sets[i].as.count;
	}
	lam_progress progress = lam_progress_start(path, total);
	lam_tet_writer *writer = lam_tet_writer_open(path, sets, source->count, err);
	bool ok = writer != NULL;
	for (size_t i = 0; ok && i < source->count; i++) {
		lam_view view = lam_view_of(&source->tensors[i]);
		view.as.type = sets[i].as.type;
		view.progress = &progress;
		ok = lam_view_walk(&view, write_slab, &(destination){ writer, view.as.type->bytes },
				   err);
	}
	ok = ok && lam_tet_commit(writer, err);
	lam_progress_end(&progress);
	lam_tet_writer_close(writer);
	free(sets);
	return ok;
}
