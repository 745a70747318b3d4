#include "formats/tet/sink.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/cli.h"

/* Large, aligned writes leave large pages in the page cache, which later map quickly. */
enum { BUFFER = 4 << 20, MAX_CHUNKS = 1 << 20 };

static size_t record_size(const lam_tensor *as)
{
	return sizeof(lam_tet_record) + lam_round_up(strlen(as->name), 8) + 16 * (size_t)as->rank;
}

static uint8_t *put_record(uint8_t *at, const lam_tet_dataset *set)
{
	const lam_tensor *as = &set->as;
	size_t name_size = strlen(as->name), shape_size = 8 * (size_t)as->rank;
	lam_tet_record record = { (uint32_t)name_size, lam_tet_tag(as->type), (uint32_t)as->rank };
	at = mempcpy(at, &record, sizeof record);
	mempcpy(at, as->name, name_size);
	at = mempcpy(at + lam_round_up(name_size, 8), as->shape, shape_size);
	return mempcpy(at, set->chunk, shape_size);
}

/* Lays out all but the rows of the index, and returns the size; or 0. */
static size_t make_front(lam_tet_sink *sink, const lam_tet_dataset *sets, size_t count,
			 lam_err *err)
{
	uint64_t records = 0, chunks = 0;
	for (size_t i = 0; i < count; i++) {
		if (!lam_tet_is_name(sets[i].as.name))
			return lam_fail(err, "the name \"%s\" is empty or not UTF-8",
					sets[i].as.name);
		records += record_size(&sets[i].as);
		if ((chunks += sets[i].chunks) > MAX_CHUNKS)
			return lam_fail(err, "more than %d chunks: make them larger", MAX_CHUNKS);
	}
	lam_tet_superblock super = { LAM_TET_MAGIC, LAM_TET_VERSION, (uint32_t)count,
				     LAM_TET_HAS_FOOTER, sizeof super };
	if (count) {
		super.index += sizeof records + records;
		super.index_size = sizeof(lam_tet_index) + chunks * sizeof(lam_tet_row);
	}
	sink->front = lam_alloc(1, super.index + super.index_size);
	uint8_t *at = mempcpy(sink->front, &super, sizeof super);
	if (count) {
		at = mempcpy(at, &records, sizeof records);
		for (size_t i = 0; i < count; i++)
			at = put_record(at, &sets[i]);
		lam_tet_index index = { LAM_TET_INDEX_MAGIC, LAM_TET_VERSION, chunks };
		sink->row = mempcpy(at, &index, sizeof index);
	}
	return super.index + super.index_size;
}

bool lam_tet_sink_open(lam_tet_sink *sink, const char *path, const lam_tet_dataset *datasets,
		       size_t count, lam_err *err)
{
	*sink = (lam_tet_sink){ .hash = XXH3_createState() };
	if (!sink->hash)
		lam_cli_out_of_memory();
	XXH3_64bits_reset(sink->hash);
	sink->digests = lam_alloc(count + 1, sizeof *sink->digests);
	lam_pages_reserve(&sink->buffer, BUFFER);

	size_t size = make_front(sink, datasets, count, err);
	if (!size)
		return lam_fail_within(err, "%s", path);
	if (!(sink->output = lam_output_open(path, err)))
		return false;
	sink->fd = sink->output->target ? sink->output->fd : lam_temporary(err);
	if (sink->fd < 0 || !lam_tet_sink_put(sink, NULL, size, err))
		return false;
	lam_tet_sink_end_dataset(sink);
	return true;
}

bool lam_tet_sink_put(lam_tet_sink *sink, const void *bytes, size_t size, lam_err *err)
{
	uint8_t *buffer = sink->buffer.data;
	for (size_t done = 0, n; done < size; done += n) {
		uint8_t *to = buffer + sink->size % BUFFER;
		n = LAM_MIN(size - done, BUFFER - sink->size % BUFFER);
		if (bytes)
			memcpy(to, (const uint8_t *)bytes + done, n);
		else
			memset(to, 0, n);
		XXH3_64bits_update(sink->hash, to, n);
		sink->size += n;
		if (sink->size % BUFFER == 0 &&
		    !lam_write(sink->fd, sink->output->path, buffer, BUFFER, err))
			return false;
	}
	return true;
}

void lam_tet_sink_end_dataset(lam_tet_sink *sink)
{
	sink->digests[sink->digest_count++] =
		(lam_tet_digest){ sink->size, XXH3_64bits_digest(sink->hash) };
	XXH3_64bits_reset(sink->hash);
}

/* It has no time and no path, so that equal arrays make equal files. */
static bool put_footer(lam_tet_sink *sink, lam_err *err)
{
	char *json = lam_format("{\"history\":[],\"metadata\":{\"file\":{\"tool\":\"lamina\"}},"
				"\"lamina\":{\"version\":%d,\"digests\":%" PRIu64 "}}",
				LAM_TET_DIGESTS_VERSION, sink->size);
	lam_tet_tail tail = { strlen(json), 1, LAM_TET_TAIL_MAGIC };
	bool ok = lam_tet_sink_put(sink, sink->digests, sink->digest_count * sizeof *sink->digests,
				   err) &&
		  lam_tet_sink_put(sink, json, tail.json_size, err) &&
		  lam_tet_sink_put(sink, &tail, sizeof tail, err);
	free(json);
	return ok;
}

static bool pass_on(lam_tet_sink *sink, lam_err *err)
{
	for (uint64_t at = 0; at < sink->size; at += BUFFER) {
		size_t n = LAM_MIN(sink->size - at, BUFFER);
		if (!lam_read_at(sink->fd, "temporary file", sink->buffer.data, n, at, err) ||
		    !lam_write(sink->output->fd, sink->output->path, sink->buffer.data, n, err))
			return false;
	}
	return true;
}

bool lam_tet_sink_commit(lam_tet_sink *sink, lam_err *err)
{
	const char *path = sink->output->path;
	size_t front_size = sink->digests[0].end;
	sink->digests[0].xxh3 = XXH3_64bits(sink->front, front_size);
	return put_footer(sink, err) &&
	       lam_write(sink->fd, path, sink->buffer.data, sink->size % BUFFER, err) &&
	       lam_write_at(sink->fd, path, sink->front, front_size, 0, err) &&
	       (sink->output->target || pass_on(sink, err)) && lam_output_commit(sink->output, err);
}

void lam_tet_sink_close(lam_tet_sink *sink)
{
	if (sink->output && !sink->output->target && sink->fd >= 0)
		close(sink->fd);
	lam_output_close(sink->output);
	lam_pages_free(&sink->buffer);
	XXH3_freeState(sink->hash);
	free(sink->digests);
	free(sink->front);
}
