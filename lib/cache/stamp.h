/* stamp.h: telling, without reading them, that files are as they were. */
#pragma once

#include "cache/digest.h"
#include "formats/source.h"

/* A digest of the inodes, sizes and times of a source's files. False where the files could change
 * and leave all those the same. */
bool lam_stamp_take(const lam_source *source, lam_digest *stamp);

/* Whether no file has been written to since it was opened. */
bool lam_stamp_holds(const lam_source *source);
