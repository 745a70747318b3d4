/* netcdf.h: what libnetcdf does not check in a classic file. It allocates whatever the header
 * claims, copies names of any length into short buffers, and reads zeros past the file's end. */
#pragma once

#include "base/err.h"
#include "base/str.h"

/* Fails unless the header, and all the values that it promises, lie within the bytes. */
bool lam_netcdf_check(lam_str bytes, lam_err *err);
