#include "formats/dump/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "formats/bst1.h"
#include "formats/folder.h"

/* An empty, hidden file, whose name holds the layer and the digest. */
#define MARK ".lamina-stage-"

typedef struct {
	char text[64];
} mark_name;

int lam_dump_folder_open(const char *path, lam_err *err)
{
	char *parent = lam_format("%s", path);
	for (char *slash = parent; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(parent, 0777);
	}
	free(parent);
	bool usable = mkdir(path, 0777) == 0 || errno == EEXIST;
	int fd = usable ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
	if (fd < 0)
		lam_err_set_errno(err, path);
	return fd;
}

/* Returns the layer of a file that is named as a dump's are, or -1. */
static int layer_of(const char *file, lam_arena *arena)
{
	const char *suffix = lam_ends_with(file, ".bin")      ? ".bin"
			     : lam_ends_with(file, ".bin.gz") ? ".bin.gz"
							      : "";
	const char *stem =
		lam_arena_format(arena, "%.*s", (int)(strlen(file) - strlen(suffix)), file);
	lam_dump_name name;
	return *suffix && lam_dump_name_parse(stem, &name) ? name.layer : -1;
}

/* Another engine that was killed may have left less than the magic number. */
static bool holds_bst1(int folder, const char *file)
{
	int fd = openat(folder, file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return errno == ENOENT;
	struct stat s;
	uint8_t header[LAM_BST1_MAX_HEADER];
	bool holds = fstat(fd, &s) == 0 && S_ISREG(s.st_mode);
	size_t size = holds ? lam_bst1_peek(fd, header, NULL) : 0;
	close(fd);
	return holds && memcmp(header, LAM_BST1_MAGIC, LAM_MIN(size, 4)) == 0;
}

static bool clear(const char *path, int fd, int first_layer, lam_arena *arena, lam_err *err)
{
	const char **files = lam_folder_list(path, "step*", arena), **stale = files;
	for (const char **file = files; *file; file++) {
		if (layer_of(*file, arena) < first_layer)
			continue;
		if (!holds_bst1(fd, *file))
			return lam_fail(err,
					"%s/%s: is named like a dump's file but is not BST1, so "
					"it will not be removed",
					path, *file);
		*stale++ = *file;
	}
	for (const char **mark = lam_folder_list(path, MARK "*", arena); *mark; mark++)
		if (strtol(*mark + strlen(MARK), NULL, 10) > first_layer)
			unlinkat(fd, *mark, 0);
	for (const char **file = files; file < stale; file++)
		if (unlinkat(fd, *file, 0) && errno != ENOENT)
			return lam_fail_errno(err, lam_arena_format(arena, "%s/%s", path, *file));
	return true;
}

bool lam_dump_folder_clear(const char *path, int fd, int first_layer, lam_err *err)
{
	lam_arena arena = { 0 };
	bool ok = clear(path, fd, first_layer, &arena, err);
	lam_arena_free(&arena);
	return ok;
}

static mark_name mark_of(int layer, uint64_t digest)
{
	mark_name name;
	snprintf(name.text, sizeof name.text, MARK "%d-%016" PRIx64, layer, digest);
	return name;
}

bool lam_dump_mark_leave(const char *path, int fd, int layer, uint64_t digest, lam_err *err)
{
	mark_name name = mark_of(layer, digest);
	int mark = openat(fd, name.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	return (mark >= 0 && close(mark) == 0) || lam_fail_errno(err, path);
}

bool lam_dump_mark_take(int fd, int layer, uint64_t digest)
{
	mark_name name = mark_of(layer, digest);
	return unlinkat(fd, name.text, 0) == 0;
}
