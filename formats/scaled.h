/* scaled.h: NetCDF variables that are packed by the CF conventions. Their values are
 * stored * scale_factor + add_offset, and NaN where they are missing, as netCDF4 computes them. */
#pragma once

#include "formats/grid.h"

/* Gives a variable's attribute if it is one number, and whether its type is F32. */
typedef bool lam_attribute_lookup(void *variable, const char *name, double *value, bool *single);

/* Takes a tensor that has a grid and no `file`, before it is added. If it is packed, it becomes
 * one of floats. */
void lam_scaled_unpack(lam_source *source, lam_tensor *tensor, lam_attribute_lookup *lookup,
		       void *variable);
