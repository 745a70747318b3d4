/* verify.c: the checks that need more than a .tet file's front. */
#include <xxhash.h>

#include "base/pool.h"
#include "formats/codec.h"
#include "formats/tet/layout.h"

static int by_name(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void check_names(const lam_tet *tet, lam_lines *faults)
{
	const char **names = lam_alloc(tet->count, sizeof *names);
	for (size_t i = 0; i < tet->count; i++)
		if (!lam_tet_is_name(names[i] = tet->datasets[i].as.name))
			lam_lines_add(faults, "dataset %zu: its name is empty or not UTF-8", i);
	qsort(names, tet->count, sizeof *names, by_name);
	for (size_t i = 1; i < tet->count; i++)
		if (strcmp(names[i - 1], names[i]) == 0)
			lam_lines_add(faults, "two datasets are named %s", names[i]);
	free(names);
}

static int by_offset(const void *a, const void *b)
{
	const lam_tet_row *x = *(const lam_tet_row *const *)a, *y = *(const lam_tet_row *const *)b;
	return (x->offset > y->offset) - (x->offset < y->offset);
}

static bool check_places(const lam_tet *tet, size_t end, lam_lines *faults)
{
	const lam_tet_row **rows = lam_alloc(tet->chunks, sizeof(void *)), **next = rows;
	for (size_t i = 0; i < tet->count; i++)
		next = mempcpy(next, tet->datasets[i].rows,
			       tet->datasets[i].chunks * sizeof(void *));
	qsort(rows, tet->chunks, sizeof(void *), by_offset);
	bool apart = true;
	for (size_t i = 0; i < tet->chunks; i++) {
		bool last = i + 1 == tet->chunks;
		if (rows[i]->offset + rows[i]->stored_size <= (last ? end : rows[i + 1]->offset))
			continue;
		lam_lines_add(faults, "dataset %s: a chunk overlaps %s%s",
			      tet->datasets[rows[i]->dataset].as.name,
			      last ? "the footer" : "one of ",
			      last ? "" : tet->datasets[rows[i + 1]->dataset].as.name);
		apart = false;
	}
	free(rows);
	return apart;
}

static bool decodes(const lam_tet *tet, const lam_tet_row *row, lam_err *err)
{
	lam_str stored = { (const char *)tet->file->data + row->offset, row->stored_size };
	return row->codec == LAM_TET_RAW ||
	       lam_chunk_check((lam_codec){ LAM_ZSTD }, stored, row->raw_size, err);
}

static void check_frames(const lam_tet *tet, lam_lines *faults)
{
	lam_err err;
	for (const lam_tet_dataset *set = tet->datasets; set < tet->datasets + tet->count; set++)
		for (size_t i = 0; i < set->chunks; i++)
			if (!decodes(tet, set->rows[i], &err))
				lam_lines_add(faults, "dataset %s, chunk %zu: %s", set->as.name, i,
					      err.text);
}

typedef struct {
	const uint8_t *file;
	const lam_tet_digest *digests;
	bool *agrees;
} hashing;

static void hash_part(void *context, size_t part, int thread)
{
	(void)thread;
	const hashing *job = context;
	size_t start = part ? job->digests[part - 1].end : 0, end = job->digests[part].end;
	job->agrees[part] = XXH3_64bits(job->file + start, end - start) == job->digests[part].xxh3;
}

static void check_digests(const lam_tet *tet, size_t at, lam_lines *faults)
{
	const lam_tet_digest *digests = (const void *)(tet->file->data + at);
	bool in_order = digests[tet->count].end == at;
	for (size_t i = 0; i < tet->count; i++)
		in_order &= digests[i].end <= digests[i + 1].end;
	if (!in_order) {
		lam_lines_add(faults, "the table of digests is damaged");
		return;
	}
	bool *agrees = lam_alloc(tet->count + 1, sizeof *agrees);
	lam_pool *pool = lam_pool_start(0);
	lam_pool_run(pool, tet->count + 1, hash_part,
		     &(hashing){ tet->file->data, digests, agrees });
	lam_pool_stop(pool);
	for (size_t i = 0; i <= tet->count; i++)
		if (!agrees[i])
			lam_lines_add(faults, "%s%s: damaged: its digest does not match",
				      i ? "dataset " : "header",
				      i ? tet->datasets[i - 1].as.name : "");
	free(agrees);
}

bool lam_tet_verify(const lam_tet *tet, lam_lines *faults)
{
	lam_err err;
	lam_tet_footer footer;
	if (!lam_tet_footer_check(tet, &footer, &err))
		lam_lines_add(faults, "%s", err.text);
	check_names(tet, faults);
	/* Chunks that share their bytes could make a small file much work. */
	if (check_places(tet, footer.payloads_end, faults))
		check_frames(tet, faults);
	if (footer.digests)
		check_digests(tet, footer.digests, faults);
	return footer.digests != 0;
}
