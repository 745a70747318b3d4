/* netcdf.c: the classic NetCDF formats (CDF-1, 2 and 5), through libnetcdf. NetCDF-4 is HDF5. */
#include <netcdf.h>

#include "formats/modules/modules.h"
#include "formats/netcdf.h"
#include "formats/scaled.h"

enum { PIECE = 1 << 20 };

typedef struct {
	lam_grid grid;
	int file, id;
} variable;

static const lam_type *const types[NC_UINT64 + 1] = {
	[NC_BYTE] = &lam_types[LAM_I8],	  [NC_UBYTE] = &lam_types[LAM_U8],
	[NC_SHORT] = &lam_types[LAM_I16], [NC_USHORT] = &lam_types[LAM_U16],
	[NC_INT] = &lam_types[LAM_I32],	  [NC_UINT] = &lam_types[LAM_U32],
	[NC_INT64] = &lam_types[LAM_I64], [NC_UINT64] = &lam_types[LAM_U64],
	[NC_FLOAT] = &lam_types[LAM_F32], [NC_DOUBLE] = &lam_types[LAM_F64],
};

static const lam_type *type_of(nc_type type)
{
	return type >= 0 && type <= NC_UINT64 ? types[type] : NULL;
}

static bool check(int status, lam_err *err)
{
	return status == NC_NOERR || lam_fail(err, "is damaged: %s", nc_strerror(status));
}

static bool fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	const variable *v = tensor->private;
	void *room = lam_chunk_room(tensor, chunk, err);
	return room && check(nc_get_vara(v->file, v->id, chunk->start, chunk->extent, room), err);
}

static bool lookup(void *context, const char *name, double *value, bool *single)
{
	const variable *v = context;
	nc_type type;
	size_t length;
	if (nc_inq_att(v->file, v->id, name, &type, &length) || length != 1 || !type_of(type))
		return false;
	*single = type == NC_FLOAT;
	return nc_get_att_double(v->file, v->id, name, value) == NC_NOERR;
}

static bool add_variable(lam_source *source, int file, int id, lam_err *err)
{
	char name[NC_MAX_NAME + 1];
	int dimensions[LAM_MAX_RANK];
	nc_type type;
	variable *v = lam_arena_alloc(&source->arena, 1, sizeof *v);
	*v = (variable){ { .clipped = true, .fetch = fetch }, file, id };
	lam_tensor tensor = { name, .private = v };
	nc_inq_var(file, id, name, &type, &tensor.rank, NULL, NULL);
	if (tensor.rank > LAM_MAX_RANK)
		return lam_fail(err, "%s: %s: rank %d is above the limit of %d", source->path, name,
				tensor.rank, LAM_MAX_RANK);
	if (!(tensor.type = type_of(type))) {
		lam_lines_add(&source->passed_over, "%s, which is text", name);
		return true;
	}
	nc_inq_vardimid(file, id, dimensions);
	for (int d = 0; d < tensor.rank; d++)
		nc_inq_dimlen(file, dimensions[d], &tensor.shape[d]);
	lam_grid_runs(&tensor, PIECE, v->grid.chunk);
	lam_scaled_unpack(source, &tensor, lookup, v);
	return lam_source_add(source, tensor, 0, err);
}

static bool open_netcdf(lam_source *source, const lam_file *file, lam_err *err)
{
	int *id = lam_arena_alloc(&source->arena, 1, sizeof *id), count = 0;
	const char *path = lam_arena_format(&source->arena, "/proc/self/fd/%d", file->fd);
	size_t buffer = 64 << 10; /* its own 8 KiB spend most of the time in system calls */
	if (!lam_netcdf_check(lam_file_bytes(file), err) ||
	    !check(nc__open(path, NC_NOWRITE, &buffer, id), err))
		return lam_fail_within(err, "%s", source->path);
	source->private = id;
	nc_inq_nvars(*id, &count);
	for (int i = 0; i < count; i++)
		if (!add_variable(source, *id, i, err))
			return false;
	return true;
}

static void close_netcdf(lam_source *source)
{
	if (source->private)
		nc_close(*(int *)source->private);
}

const lam_format_row lam_module = { "netcdf", NULL, open_netcdf, lam_grid_read,
				    .close = close_netcdf };
