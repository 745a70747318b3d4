/* spare.c: base/output.h spares the files that are mapped; these folders' files are not yet. */
#include <fcntl.h>
#include <unistd.h>

#include "formats/bst1.h"

static bool is_bst1(const char *path)
{
	uint8_t header[LAM_BST1_MAX_HEADER];
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool is = lam_bst1_starts(header, lam_bst1_peek(fd, header, NULL));
	close(fd);
	return is;
}

bool lam_source_spare(const lam_source *source, const char *output, lam_err *err)
{
	bool zarr = source->format == &lam_zarr_format;
	if (!zarr && source->format != &lam_bst1_folder_format)
		return true;
	char *folder = realpath(source->path, NULL), *file = realpath(output, NULL);
	bool within =
		folder && file && lam_starts_with(file, folder) && file[strlen(folder)] == '/';
	bool own = within && (zarr || (!strchr(file + strlen(folder) + 1, '/') && is_bst1(file)));
	free(folder);
	free(file);
	return !own || lam_fail(err, "%s: is part of %s, and will not be overwritten", output,
				source->path);
}
