/* folder.h: the files of a folder. Patterns are the shell's, and pass over hidden files. */
#pragma once

#include "base/mem.h"

bool lam_folder_has(const char *folder, const char *pattern);

/* Returns the names that match, sorted bytewise, and then a NULL. */
const char **lam_folder_list(const char *folder, const char *pattern, lam_arena *arena);
