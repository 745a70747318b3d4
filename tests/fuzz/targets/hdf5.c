/* libhdf5 does not survive a damaged structure, so here the bytes are a recipe for a sound file:
 * a dataset's type, shape, chunks and filters. It must read as libhdf5 reads it. Then, where the
 * codecs are ours, the rest of the bytes take the place of the first chunk. */
#include <hdf5.h>
#include <hdf5_hl.h>
#include <sanitizer/lsan_interface.h>

#include "../input.h"
#include "formats/cursor.h"

#define PATH "made.h5"
enum { RANKS = 4, EXTENTS = 12, MOST_BYTES = EXTENTS * EXTENTS * EXTENTS * 8 };
enum { CHUNKED = 1, BARE_EDGES = 2, SCALED = 4, UNWRITTEN = 8, USER_BLOCK = 16, LATEST = 32 };
enum { PACKED = 64 };

/* libhdf5 1.10 loses a few bytes for each file that it opens in memory. */
int __lsan_is_turned_off(void) // NOLINT(bugprone-reserved-identifier)
{
	return true;
}

static size_t pick(lam_cursor *c, size_t choices)
{
	return lam_cursor_uint(c, 1) % choices;
}

/* libhdf5 writes without the last three, which it lacks, and marks the chunks so. */
static void add_filters(lam_cursor *c, hid_t properties)
{
	static const H5Z_filter_t ids[] = {
		H5Z_FILTER_DEFLATE, H5Z_FILTER_SHUFFLE, H5Z_FILTER_FLETCHER32, 32000, 32001, 32015
	};
	bool used[LAM_COUNT(ids)] = { 0 };
	for (size_t n = pick(c, 4); n > 0; n--) {
		size_t i = pick(c, LAM_COUNT(ids));
		if (!used[i])
			H5Pset_filter(properties, ids[i], H5Z_FLAG_OPTIONAL, i == 0,
				      &(unsigned){ 1 });
		used[i] = true;
	}
}

static hid_t make_dataset(lam_cursor *c, hid_t file, size_t flags)
{
	const hid_t types[] = { H5T_STD_I32LE, H5T_STD_U8LE,   H5T_STD_I16BE,
				H5T_STD_U64LE, H5T_IEEE_F32LE, H5T_IEEE_F64BE };
	size_t type = pick(c, LAM_COUNT(types));
	int rank = (int)pick(c, RANKS);
	hsize_t shape[RANKS], chunk[RANKS], most[RANKS];
	for (int d = 0; d < rank; d++) {
		shape[d] = 1 + pick(c, EXTENTS);
		chunk[d] = 1 + pick(c, EXTENTS);
		most[d] = flags & CHUNKED && chunk[d] > shape[d] ? H5S_UNLIMITED : shape[d];
	}
	hid_t space = H5Screate_simple(rank, shape, most),
	      properties = H5Pcreate(H5P_DATASET_CREATE);
	if (flags & CHUNKED && rank) {
		H5Pset_chunk(properties, rank, chunk);
		if (flags & BARE_EDGES)
			H5Pset_chunk_opts(properties, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS);
		if (flags & SCALED && type == 0)
			H5Pset_scaleoffset(properties, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT);
		add_filters(c, properties);
	}
	hid_t id = H5Dcreate2(file, "a", types[type], space, H5P_DEFAULT, properties, H5P_DEFAULT);
	H5Pclose(properties);
	H5Sclose(space);
	return id;
}

static hid_t make_file(size_t flags)
{
	hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
	H5Pset_userblock(creation, flags & USER_BLOCK ? 512 : 0);
	if (flags & LATEST)
		H5Pset_libver_bounds(access, H5F_LIBVER_LATEST, H5F_LIBVER_LATEST);
	hid_t file = H5Fcreate(PATH, H5F_ACC_TRUNC, creation, access);
	H5Pclose(creation);
	H5Pclose(access);
	return file;
}

/* `want` may be NULL, for a file that need not be readable. */
static void read_back(const void *want)
{
	static uint8_t got[MOST_BYTES];
	lam_err err;
	lam_source *source = lam_source_open(PATH, &err);
	if (!source || source->count != 1)
		abort();
	const lam_tensor *t = source->tensors;
	bool read = lam_tensor_read(t, 0, t->count, got, &err);
	if (want && (!read || memcmp(got, want, lam_tensor_size(t)) != 0))
		abort();
	lam_source_close(source);
}

static bool write_sound(lam_cursor *c, size_t flags, const void *values)
{
	hid_t file = make_file(flags), id = make_dataset(c, file, flags);
	hid_t stored = H5Dget_type(id), native = H5Tget_native_type(stored, H5T_DIR_DEFAULT);
	bool ok = id >= 0 && (flags & UNWRITTEN ||
			      H5Dwrite(id, native, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
	H5Tclose(native);
	H5Tclose(stored);
	H5Dclose(id);
	H5Fclose(file);
	return ok;
}

static void alter(lam_cursor *c, size_t flags)
{
	hid_t file = H5Fopen(PATH, H5F_ACC_RDWR, H5P_DEFAULT),
	      id = H5Dopen2(file, "a", H5P_DEFAULT);
	if (flags & PACKED) {
		H5LTset_attribute_string(file, "/", "_NCProperties", "version=2");
		H5LTset_attribute_float(file, "a", "scale_factor", &(float){ 0.5f }, 1);
	}
	uint32_t skipped = (uint32_t)pick(c, 8);
	if (c->left && !(flags & SCALED))
		H5Dwrite_chunk(id, H5P_DEFAULT, skipped, (hsize_t[RANKS]){ 0 }, c->left, c->at);
	H5Dclose(id);
	H5Fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint8_t values[MOST_BYTES];
	lam_cursor c = { data, size };
	size_t flags = pick(&c, 256);
	for (size_t i = 0; i < MOST_BYTES; i++)
		values[i] = flags & UNWRITTEN || i % 4 > 1 ? 0 : (uint8_t)(i % 61);
	H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
	if (write_sound(&c, flags, values)) {
		read_back(values);
		alter(&c, flags);
		read_back(NULL);
	}
	return 0;
}
