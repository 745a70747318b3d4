/* folder.h: the files of a folder. Patterns are the shell's, and pass over hidden files. */
#pragma once

#include "base/file.h"
#include "base/mem.h"

bool lam_folder_has(const char *folder, const char *pattern);

/* Returns the names that match, sorted bytewise, and then a NULL. */
const char **lam_folder_list(const char *folder, const char *pattern, lam_arena *arena);

/* Maps a file that we came upon and the user did not name, so it must be a regular one: a pipe or a
 * device might never end. Where there is none at all, *out is NULL. */
bool lam_folder_map(const char *path, lam_file **out, lam_err *err);
