/* modules.h: the code that needs a heavy library, loaded only when a file calls for it.
 *
 * HDF5 and netCDF bring in dozens of libraries, which would cost every tool more than all of its
 * own start-up. formats/modules/NAME.c is lib/lamina/NAME.so, and exports one `lam_module`. */
#pragma once

#include "formats/source.h"

/* Returns the module's `lam_module`, or NULL. It stays loaded. */
const void *lam_module_load(const char *name, lam_err *err);

/* "hdf5" and "netcdf" export a lam_format_row. */

typedef struct {
	/* As in decoders.c. */
	size_t (*decode)(lam_str stored, void *out, size_t room);
} lam_blosc_module;

typedef struct {
	/* `rgb` is row-major, three bytes a pixel. */
	bool (*write)(FILE *out, const uint8_t *rgb, size_t width, size_t height, lam_err *err);
} lam_png_module;
