#include "formats/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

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

bool lam_folder_map(const char *path, lam_file **out, lam_err *err)
{
	*out = NULL;
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat s;
	if (fd < 0) /* a dangling link is data that has not been fetched, and no missing file */
		return (errno == ENOENT && lstat(path, &s)) || lam_fail_errno(err, path);
	if (fstat(fd, &s) == 0 && S_ISREG(s.st_mode))
		return (*out = lam_file_adopt(fd, path, err)) != NULL;
	close(fd);
	return lam_fail(err, "%s: is not a regular file", path);
}
