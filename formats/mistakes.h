/* mistakes.h: what people have in hand when it is not the file that they meant. */
#pragma once

#include "base/str.h"

/* Says what the bytes are and what to do about it, or returns NULL if they are nothing familiar. */
const char *lam_mistaken_file(lam_str bytes);

/* The same for a folder in which we find no tensors. */
const char *lam_mistaken_folder(const char *path);
