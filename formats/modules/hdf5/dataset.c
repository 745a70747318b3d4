#include "formats/modules/hdf5/dataset.h"

#include "base/cli.h"

/* libhdf5 finds a chunk's address by walking all that come before it. */
enum { PIECE = 1 << 20, MAX_MAPPED_CHUNKS = 4096 };
enum { FILTER_LZF = 32000, FILTER_BLOSC = 32001, FILTER_ZSTD = 32015 };
enum { COUNT_AT = 2, SIZE_AT = 4 }; /* among the settings of n-bit and scale-offset */

static herr_t take_innermost(unsigned depth, const H5E_error2_t *error, void *err)
{
	if (depth == 0)
		lam_err_set(err, "HDF5 is damaged: %s", error->desc);
	return 0;
}

bool lam_hdf5_fail(lam_err *err)
{
	lam_err_set(err, "HDF5 is damaged");
	H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, err);
	return false;
}

static void widen(const size_t *sizes, hsize_t *out)
{
	for (int d = 0; d < LAM_MAX_RANK; d++)
		out[d] = sizes[d];
}

static bool read_by_library(const lam_tensor *tensor, lam_chunk *chunk, hid_t id, lam_err *err)
{
	void *room = lam_chunk_room(tensor, chunk, err);
	if (!room)
		return false;
	hsize_t origin[LAM_MAX_RANK] = { 0 }, start[LAM_MAX_RANK], extent[LAM_MAX_RANK],
		full[LAM_MAX_RANK];
	widen(chunk->start, start);
	widen(chunk->extent, extent);
	widen(((const lam_grid *)tensor->private)->chunk, full);
	hid_t type = H5Dget_type(id), from = H5Dget_space(id);
	hid_t to = H5Screate_simple(tensor->rank, full, NULL);
	bool ok = (tensor->rank == 0 ||
		   (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, extent, NULL) >= 0 &&
		    H5Sselect_hyperslab(to, H5S_SELECT_SET, origin, NULL, extent, NULL) >= 0)) &&
		  H5Dread(id, type, to, from, H5P_DEFAULT, room) >= 0;
	if (!ok)
		lam_hdf5_fail(err);
	H5Sclose(to);
	H5Sclose(from);
	H5Tclose(type);
	return ok;
}

/* `skipped` gets a bit for each filter that this chunk did without. */
static bool find_stored(const lam_tensor *tensor, const hsize_t *start, lam_str *stored,
			uint32_t *skipped, lam_err *err)
{
	lam_hdf5 *h = tensor->source->private;
	const lam_file *file = tensor->source->files[0];
	haddr_t address = 0;
	hsize_t size = stored->size;
	if (h->open->mapped &&
	    H5Dget_chunk_info_by_coord(h->dataset, start, skipped, &address, &size) < 0)
		return lam_hdf5_fail(err);
	if (address > file->size || size > file->size - address)
		return lam_fail(err, "lies outside the file");
	*stored = (lam_str){ (const char *)file->data + address, size };
	if (h->open->mapped)
		return true;
	if (!(stored->data = lam_scratch_reserve(&h->stored, size, err)))
		return false;
	return H5Dread_chunk(h->dataset, H5P_DEFAULT, start, skipped, h->stored.data) >= 0 ||
	       lam_hdf5_fail(err);
}

static bool find_chunk(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const lam_hdf5_dataset *set = tensor->private;
	lam_hdf5 *h = tensor->source->private;
	if (set->unreadable)
		return lam_fail(err, "%s", set->unreadable);
	if (h->open != set) {
		if (h->open)
			H5Dclose(h->dataset);
		h->dataset = H5Dopen2(h->file, set->path, H5P_DEFAULT);
		if (!(h->open = h->dataset < 0 ? NULL : set))
			return lam_hdf5_fail(err);
	}
	if (!set->chunked)
		return read_by_library(tensor, chunk, h->dataset, err);
	hsize_t start[LAM_MAX_RANK], size = 0;
	widen(chunk->start, start);
	/* Only the library's words tell an unwritten chunk from a damaged index. */
	if (H5Dget_chunk_storage_size(h->dataset, start, &size) < 0)
		return lam_hdf5_fail(err) || lam_ends_with(err->text, "storage is not allocated");
	if (size == 0)
		return true;

	lam_str stored = { NULL, size };
	uint32_t skipped = 0;
	if (!find_stored(tensor, start, &stored, &skipped, err))
		return false;
	if (set->bare_edges &&
	    lam_volume(tensor->rank, chunk->extent) * tensor->type->bytes < chunk->size)
		skipped = UINT32_MAX;
	lam_codecs codecs = { 0 };
	for (int i = 0; i < set->codecs.count; i++)
		if (!(skipped >> i & 1))
			codecs.steps[codecs.count++] = set->codecs.steps[i];
	if (!lam_chunk_decode(tensor, chunk, &codecs, stored, err))
		return false;
	return chunk->values ? set->mapped || lam_chunk_keep(tensor, chunk, err)
			     : read_by_library(tensor, chunk, h->dataset, err);
}

static bool fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	lam_cli_suspect(tensor->source->path);
	bool ok = find_chunk(tensor, chunk, err);
	lam_cli_suspect(NULL);
	return ok;
}

static lam_codec codec_of(H5Z_filter_t id, size_t width)
{
	return (lam_codec){ id == H5Z_FILTER_DEFLATE	  ? LAM_DEFLATE
			    : id == H5Z_FILTER_SHUFFLE	  ? LAM_SHUFFLE
			    : id == H5Z_FILTER_FLETCHER32 ? LAM_FLETCHER32
			    : id == FILTER_LZF		  ? LAM_LZF
			    : id == FILTER_ZSTD		  ? LAM_ZSTD
			    : id == FILTER_BLOSC	  ? LAM_BLOSC
			    : id == H5Z_FILTER_SZIP	  ? LAM_SZIP
							  : LAM_FOREIGN,
			    width };
}

static bool read_filters(const lam_tensor *tensor, hid_t properties, lam_err *err)
{
	lam_hdf5_dataset *set = tensor->private;
	size_t width = tensor->type->bytes;
	bool expands = false;
	for (int i = 0; i < H5Pget_nfilters(properties); i++) {
		char name[64] = "";
		unsigned settings[SIZE_AT + 1] = { 0 };
		H5Z_filter_t id = H5Pget_filter2(properties, (unsigned)i, NULL,
						 &(size_t){ LAM_COUNT(settings) }, settings,
						 sizeof name, name, NULL);
		lam_codec codec = codec_of(id, width);
		bool foreign = codec.kind == LAM_FOREIGN || codec.kind == LAM_SZIP;
		if (foreign && H5Zfilter_avail(id) <= 0)
			return lam_fail(err, "Lamina lacks the filter %d (%s)", id, name);
		if (foreign && expands)
			return lam_fail(err, "the filter %s hides how far it would inflate", name);
		if (codec.kind == LAM_FOREIGN &&
		    (settings[COUNT_AT] != lam_volume(tensor->rank, set->grid.chunk) ||
		     settings[SIZE_AT] != width))
			return lam_fail(err, "HDF5 is damaged: the filter %s is for other chunks",
					name);
		expands |= codec.kind == LAM_DEFLATE || codec.kind == LAM_SZIP;
		if (!lam_codecs_add(&set->codecs, codec, err))
			return false;
	}
	return true;
}

/* Where there is none, or it is never written, what was not stored reads as zeros. */
static bool read_fill(hid_t id, hid_t properties, lam_grid *grid)
{
	H5D_fill_time_t when;
	H5D_fill_value_t kind;
	if (H5Pget_fill_time(properties, &when) < 0 || H5Pfill_value_defined(properties, &kind) < 0)
		return false;
	hid_t type = H5Dget_type(id);
	bool ok = when == H5D_FILL_TIME_NEVER || kind != H5D_FILL_VALUE_USER_DEFINED ||
		  H5Pget_fill_value(properties, type, grid->fill) >= 0;
	H5Tclose(type);
	return ok;
}

void lam_hdf5_plan(lam_source *source, hid_t id, hid_t properties, const lam_tensor *tensor)
{
	const lam_hdf5 *h = source->private;
	lam_hdf5_dataset *set = tensor->private;
	hsize_t chunk[LAM_MAX_RANK];
	set->grid.fetch = fetch;
	if (H5Pget_layout(properties) != H5D_CHUNKED) {
		lam_grid_runs(tensor, PIECE, set->grid.chunk);
		return;
	}
	bool sound = H5Pget_chunk(properties, LAM_MAX_RANK, chunk) == tensor->rank;
	for (int d = 0; d < tensor->rank; d++) {
		sound = sound && chunk[d];
		set->grid.chunk[d] = sound ? chunk[d] : 1;
	}
	unsigned options = 0;
	H5Pget_chunk_opts(properties, &options);
	set->chunked = true;
	set->bare_edges = options & H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS;
	if (!read_fill(id, properties, &set->grid))
		set->unreadable = "HDF5 is damaged: its fill value cannot be read";
	lam_err why;
	if (!read_filters(tensor, properties, &why))
		set->unreadable = lam_arena_format(&source->arena, "%s", why.text);
	if (!sound)
		set->unreadable = "HDF5 is damaged: the shape of its chunks does not fit it";

	/* Some releases give wrong addresses behind a user's block, or from the newer indexes. */
	H5D_chunk_index_t index = H5D_CHUNK_IDX_NTYPES;
	H5Dget_chunk_index_type(id, &index);
	size_t counts[LAM_MAX_RANK];
	set->mapped = !h->has_user_block && (tensor->rank == 1 || index == H5D_CHUNK_IDX_BTREE) &&
		      lam_volume(tensor->rank, set->grid.chunk) >= PIECE / tensor->type->bytes &&
		      lam_grid_counts(tensor, set->grid.chunk, counts) <= MAX_MAPPED_CHUNKS;
}
