#include "formats/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/cli.h"

const char **lam_folder_list(const char *folder, const char *pattern, lam_arena *arena)
{
	struct dirent **entries = NULL;
	int total = scandir(folder, &entries, NULL, alphasort);
	if (total < 0 && errno == ENOMEM)
		lam_cli_out_of_memory();
	const char **names = lam_arena_alloc(arena, (size_t)LAM_MAX(total, 0) + 1, sizeof *names);
	for (int i = 0, kept = 0; i < total; i++) {
		if (fnmatch(pattern, entries[i]->d_name, FNM_PERIOD) == 0)
			names[kept++] = lam_arena_format(arena, "%s", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return names;
}

bool lam_folder_has(const char *folder, const char *pattern)
{
	lam_arena arena = { 0 };
	bool found = *lam_folder_list(folder, pattern, &arena) != NULL;
	lam_arena_free(&arena);
	return found;
}
