/* npy.h: NumPy's file for one array, and its way of spelling types, which Zarr 2 shares.
 *
 *   93 "NUMPY"  01 00  76 00  {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }  ...
 *   magic     version  length  a Python literal, padded so that the values start at 128 */
#pragma once

#include "formats/source.h"

/* Reads a spelling such as "<f4". Returns NULL for a type that is not a plain number. */
const lam_type *lam_npy_type(const char *spelling, bool *big_endian);

bool lam_npy_has(const lam_type *type);

/* Writes all that precedes the values, for a type that NumPy has. */
void lam_npy_write_header(FILE *out, const lam_tensor *tensor);

/* The axes from last to first, as lam_grid takes them: for any rank up to LAM_MAX_RANK. */
const int *lam_fortran_order(int rank);
