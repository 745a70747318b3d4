#include <dlfcn.h>

#include "formats/modules/modules.h"

const void *lam_module_load(const char *name, lam_err *err)
{
	static const char here;
	Dl_info library;
	dladdr(&here, &library);
	char *path = lam_format("%.*slamina/%s.so",
				(int)(basename(library.dli_fname) - library.dli_fname),
				library.dli_fname, name);
	void *module = dlopen(path, RTLD_LAZY);
	const void *exported = module ? dlsym(module, "lam_module") : NULL;
	if (!exported)
		lam_err_set(err, "needs Lamina's %s module: %s", name, dlerror());
	free(path);
	return exported;
}

/* Hands the source over to the module's own row. */
static bool open_in_module(lam_source *source, const lam_file *file, lam_err *err)
{
	const lam_format_row *format = lam_module_load(source->format->name, err);
	if (!format)
		return lam_fail_within(err, "%s", source->path);
	source->format = format;
	return format->open(source, file, err);
}

/* NetCDF-4 is HDF5 too. The signature may follow a user's block of 512, 1024, ... bytes. */
static bool is_hdf5(const char *path, const lam_file *file)
{
	(void)path;
	for (size_t at = 0; file && at + 8 <= file->size; at = at ? 2 * at : 512)
		if (memcmp(file->data + at, "\x89HDF\r\n\x1a\n", 8) == 0)
			return true;
	return false;
}

static bool is_classic_netcdf(const char *path, const lam_file *file)
{
	(void)path;
	return file && file->size >= 4 && memcmp(file->data, "CDF", 3) == 0 &&
	       (file->data[3] == 1 || file->data[3] == 2 || file->data[3] == 5);
}

const lam_format_row lam_hdf5_format = { "hdf5", is_hdf5, open_in_module };
const lam_format_row lam_netcdf_format = { "netcdf", is_classic_netcdf, open_in_module };
