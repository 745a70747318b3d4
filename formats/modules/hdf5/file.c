/* file.c: an HDF5 or NetCDF-4 file as a source. Datasets are named by their paths within it.
 * Nothing in it can make us open another file: not a link, a mapping or a plugin. */
#include <hdf5_hl.h>

#include "base/cli.h"
#include "formats/modules/hdf5/dataset.h"
#include "formats/scaled.h"

#define BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable"
#define NOT_COORDINATE "_nc4_non_coord_" /* before a variable's name that a dimension has too */

static const lam_type *float_type(hid_t type, size_t size)
{
	size_t exponent = 0, mantissa = 0;
	H5Tget_fields(type, NULL, NULL, &exponent, NULL, &mantissa);
	if (1 + exponent + mantissa != 8 * size)
		return NULL;
	return size == 8 && exponent == 11  ? &lam_types[LAM_F64]
	       : size == 4 && exponent == 8 ? &lam_types[LAM_F32]
	       : size == 2 && exponent == 5 ? &lam_types[LAM_F16]
	       : size == 2 && exponent == 8 ? &lam_types[LAM_BF16]
					    : NULL;
}

static const lam_type *type_of(hid_t type)
{
	size_t size = H5Tget_size(type);
	H5T_class_t class = H5Tget_class(type);
	if (class == H5T_FLOAT)
		return float_type(type, size);
	if ((class != H5T_INTEGER && class != H5T_ENUM) || H5Tget_precision(type) != 8 * size)
		return NULL;
	if (class == H5T_ENUM && size == 1 && H5Tget_member_index(type, "TRUE") >= 0 &&
	    H5Tget_nmembers(type) == 2) /* as h5py writes it */
		return &lam_types[LAM_BOOL];
	char name[24];
	snprintf(name, sizeof name, "%c%zu", H5Tget_sign(type) == H5T_SGN_NONE ? 'U' : 'I',
		 8 * size);
	return lam_type_named(name);
}

/* Reads an attribute that holds one value, and returns that value's size in the file; or 0. */
static size_t read_attribute(hid_t object, const char *name, hid_t as, void *out)
{
	hid_t id = H5Aexists(object, name) > 0 ? H5Aopen(object, name, H5P_DEFAULT) : -1;
	if (id < 0)
		return 0;
	hid_t space = H5Aget_space(id), type = H5Aget_type(id);
	bool read = H5Sget_simple_extent_npoints(space) == 1 && H5Aread(id, as, out) >= 0;
	size_t size = read ? H5Tget_size(type) : 0;
	H5Tclose(type);
	H5Sclose(space);
	H5Aclose(id);
	return size;
}

static bool lookup(void *dataset, const char *name, double *value, bool *single)
{
	size_t size = read_attribute(*(hid_t *)dataset, name, H5T_NATIVE_DOUBLE, value);
	*single = size <= 4;
	return size > 0;
}

static bool is_bare_dimension(hid_t id)
{
	char name[sizeof BARE_DIMENSION] = "";
	hid_t text = H5Tcopy(H5T_C_S1);
	H5Tset_size(text, sizeof name);
	read_attribute(id, "NAME", text, name);
	H5Tclose(text);
	return strcmp(name, BARE_DIMENSION) == 0;
}

/* Fills in the type and shape, or says why the dataset is left out. */
static const char *describe(hid_t id, hid_t properties, lam_tensor *tensor)
{
	if (H5Pget_layout(properties) == H5D_VIRTUAL || H5Pget_external_count(properties) != 0)
		return "lies in other files";
	hid_t type = H5Dget_type(id), space = H5Dget_space(id);
	hsize_t shape[H5S_MAX_RANK] = { 0 }, most[H5S_MAX_RANK] = { 0 };
	lam_hdf5_dataset *set = tensor->private;
	tensor->type = type_of(type);
	tensor->rank = H5Sget_simple_extent_dims(space, shape, most);
	for (int d = 0; d < LAM_MAX_RANK; d++)
		if ((tensor->shape[d] = shape[d]) > most[d])
			set->unreadable = "HDF5 is damaged: its shape is beyond its own maximum";
	set->grid.big_endian = H5Tget_order(type) == H5T_ORDER_BE;
	bool empty = H5Sget_simple_extent_type(space) == H5S_NULL;
	H5Sclose(space);
	H5Tclose(type);
	return !tensor->type ? "is not of plain real numbers" : empty ? "has no shape" : NULL;
}

static bool add_dataset(lam_source *source, hid_t id, hid_t properties, const char *path,
			lam_err *err)
{
	const lam_hdf5 *h = source->private;
	lam_hdf5_dataset *set = lam_arena_alloc(&source->arena, 1, sizeof *set);
	lam_tensor tensor = { set->path = lam_arena_format(&source->arena, "%s", path),
			      .private = set };
	const char *why = describe(id, properties, &tensor), *mark = strstr(path, NOT_COORDINATE);
	if (why) {
		lam_lines_add(&source->passed_over, "%s, which %s", path, why);
		return true;
	}
	if (tensor.rank < 0 || tensor.rank > LAM_MAX_RANK)
		return lam_source_add(source, tensor, 0, err); /* which refuses it */
	if (mark && h->netcdf)
		tensor.name = lam_arena_format(&source->arena, "%.*s%s", (int)(mark - path), path,
					       mark + strlen(NOT_COORDINATE));
	lam_hdf5_plan(source, id, properties, &tensor);
	if (h->netcdf)
		lam_scaled_unpack(source, &tensor, lookup, &id);
	haddr_t offset = H5Dget_storage_size(id) && H5Pget_layout(properties) == H5D_CONTIGUOUS
				 ? H5Dget_offset(id)
				 : HADDR_UNDEF;
	if (offset != HADDR_UNDEF && tensor.private == set && !set->grid.big_endian)
		tensor.file = source->files[0];
	return lam_source_add(source, tensor, offset, err);
}

static bool fail_in(const lam_source *source, lam_err *err)
{
	lam_hdf5_fail(err);
	return lam_fail_within(err, "%s", source->path);
}

typedef struct {
	lam_source *source;
	lam_err *err;
} visit;

/* Returns 1 for a failure that `err` has, and -1 for one that the library has. */
static herr_t visit_link(hid_t root, const char *path, const H5L_info_t *link, void *context)
{
	const visit *v = context;
	if (strlen(path) > LAM_MAX_NAME) /* libhdf5 would recurse as deep as the groups nest */
		return !lam_fail(v->err, "%s: a path within it is longer than %d bytes",
				 v->source->path, LAM_MAX_NAME);
	if (link->type != H5L_TYPE_HARD) {
		lam_lines_add(&v->source->passed_over, "%s, which is a link", path);
		return 0;
	}
	hid_t id = H5Oopen(root, path, H5P_DEFAULT);
	if (id < 0)
		return -1;
	bool ok = true;
	if (H5Iget_type(id) == H5I_DATASET && !is_bare_dimension(id)) {
		hid_t properties = H5Dget_create_plist(id);
		ok = properties < 0 ? fail_in(v->source, v->err)
				    : add_dataset(v->source, id, properties, path, v->err);
		H5Pclose(properties);
	}
	H5Oclose(id);
	return !ok;
}

static bool list_datasets(lam_source *source, const lam_file *file, lam_err *err)
{
	H5dont_atexit(); /* it would complain of what a damaged file left open */
	H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
	H5PLset_loading_state(0);
	lam_hdf5 *h = source->private = lam_arena_alloc(&source->arena, 1, sizeof *h);
	h->has_user_block = memcmp(file->data, "\x89HDF", 4) != 0;
	h->file = H5LTopen_file_image((void *)file->data, file->size,
				      H5LT_FILE_IMAGE_DONT_COPY | H5LT_FILE_IMAGE_DONT_RELEASE);
	if (h->file < 0)
		return lam_fail(err, "%s: HDF5 is damaged, cut short or still being written",
				source->path);
	h->netcdf =
		H5Aexists(h->file, "_NCProperties") > 0 || H5Aexists(h->file, "_nc3_strict") > 0;
	herr_t status =
		H5Lvisit(h->file, H5_INDEX_NAME, H5_ITER_INC, visit_link, &(visit){ source, err });
	return status < 0 ? fail_in(source, err) : status == 0;
}

static bool open_hdf5(lam_source *source, const lam_file *file, lam_err *err)
{
	lam_cli_suspect(source->path);
	bool ok = list_datasets(source, file, err);
	lam_cli_suspect(NULL);
	return ok;
}

static void close_hdf5(lam_source *source)
{
	lam_hdf5 *h = source->private;
	lam_cli_suspect(source->path);
	if (h->open)
		H5Dclose(h->dataset);
	H5Fclose(h->file);
	lam_cli_suspect(NULL);
	lam_scratch_free(&h->stored);
}

const lam_format_row lam_module = { "hdf5", NULL, open_hdf5, lam_grid_read, .close = close_hdf5 };
