#include "cache/shelf.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/file.h"
#include "formats/folder.h"

#define TALLY "tally"
#define UNSET UINT64_MAX
#define USUAL_CAP (UINT64_C(8) << 30)

enum { TALLY_UNIT = 16 << 10 };

bool lam_shelf_start(lam_shelf *s, const char *folder, lam_err *err)
{
	const char *cap = getenv("LAM_CACHE_MAX");
	*s = (lam_shelf){ lam_format("%s/layer-cache", folder), -1, -1, UNSET };
	if (!*folder)
		return lam_fail(err, "the name of the cache's folder is empty");
	return !cap || !*cap || lam_size_parse(cap, &s->cap) ||
	       lam_fail(err, "LAM_CACHE_MAX=%s: expected a size, such as 512M or 1.5G", cap);
}

void lam_shelf_stop(lam_shelf *s)
{
	if (s->fd >= 0)
		close(s->fd);
	if (s->tally >= 0)
		close(s->tally);
	free(s->path);
}

static bool make_folders(char *path)
{
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700); /* if this matters, the last one fails too */
	}
	return mkdir(path, 0700) == 0 || errno == EEXIST;
}

bool lam_shelf_open(lam_shelf *s, bool create, lam_err *err)
{
	struct stat folder;
	if (create && access(s->path, F_OK) && !make_folders(s->path))
		return lam_fail_errno(err, s->path);
	s->fd = open(s->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->fd < 0 || fstat(s->fd, &folder))
		return (!create && errno == ENOENT) || lam_fail_errno(err, s->path);
	if (folder.st_uid != geteuid())
		return lam_fail(err, "%s: belongs to another user", s->path);
	return !(folder.st_mode & 077) || fchmod(s->fd, folder.st_mode & 0700) == 0 ||
	       lam_fail(err, "%s: others can read it, and it cannot be made private", s->path);
}

lam_shelf_name lam_shelf_name_of(lam_digest key)
{
	lam_shelf_name name;
	sprintf(name.text, "%016" PRIx64 "%016" PRIx64, key.high64, key.low64);
	sprintf(name.text + 32, "%08" PRIx32, (uint32_t)lam_digest_of(name.text, 32).low64);
	return name;
}

static bool is_ours(const char *name)
{
	lam_digest key;
	return sscanf(name, "%16" SCNx64 "%16" SCNx64, &key.high64, &key.low64) == 2 &&
	       strcmp(name, lam_shelf_name_of(key).text) == 0;
}

uint64_t lam_shelf_cap(const lam_shelf *s, uint64_t used)
{
	struct statvfs disk;
	if (s->cap != UNSET || fstatvfs(s->fd, &disk))
		return s->cap != UNSET ? s->cap : USUAL_CAP;
	return LAM_MIN(USUAL_CAP, (used + (uint64_t)disk.f_bavail * disk.f_frsize) / 2);
}

typedef struct {
	const char *name;
	uint64_t bytes;
	struct timespec used;
} found;

static int by_use(const void *first, const void *second)
{
	const struct timespec *a = &((const found *)first)->used,
			      *b = &((const found *)second)->used;
	return a->tv_sec != b->tv_sec ? (a->tv_sec > b->tv_sec) - (a->tv_sec < b->tv_sec)
				      : (a->tv_nsec > b->tv_nsec) - (a->tv_nsec < b->tv_nsec);
}

/* Returns the entries, the least recently used first. */
static found *survey(const lam_shelf *s, lam_shelf_usage *usage, lam_arena *arena)
{
	const char **names = lam_folder_list(s->path, "*", arena);
	size_t count = 0;
	while (names[count])
		count++;
	found *all = lam_arena_alloc(arena, count, sizeof *all);
	for (struct stat file; *names; names++)
		if (is_ours(*names) && fstatat(s->fd, *names, &file, AT_SYMLINK_NOFOLLOW) == 0 &&
		    S_ISREG(file.st_mode)) {
			uint64_t bytes = lam_round_up((size_t)file.st_size, LAM_SHELF_BLOCK);
			all[usage->entries++] = (found){ *names, bytes, file.st_mtim };
			usage->bytes += bytes;
		}
	qsort(all, usage->entries, sizeof *all, by_use);
	return all;
}

bool lam_shelf_trim(lam_shelf *s, uint64_t most, lam_shelf_usage *left, lam_err *err)
{
	*left = (lam_shelf_usage){ 0 };
	if (s->fd < 0)
		return true;
	lam_arena arena = { 0 };
	bool ok = true;
	for (found *f = survey(s, left, &arena);
	     ok && left->entries && (left->bytes > most || !most); f++) {
		ok = unlinkat(s->fd, f->name, 0) == 0 || errno == ENOENT ||
		     lam_fail_errno(err, s->path);
		*left = (lam_shelf_usage){ left->entries - 1, left->bytes - f->bytes };
	}
	lam_arena_free(&arena);
	if (!most)
		unlinkat(s->fd, TALLY, 0);
	return ok;
}

/* The bytes that the tally stands for; 0 if it is new. */
static bool read_tally(lam_shelf *s, uint64_t *used)
{
	struct stat tally;
	if (s->tally >= 0 && fstat(s->tally, &tally) == 0 && tally.st_nlink) {
		*used = (uint64_t)tally.st_size * TALLY_UNIT;
		return true;
	}
	if (s->tally >= 0)
		close(s->tally); /* the cache has been cleared */
	s->tally =
		openat(s->fd, TALLY,
		       O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
	return s->tally >= 0 && read_tally(s, used);
}

bool lam_shelf_reserve(lam_shelf *s, size_t size, lam_err *err)
{
	uint64_t used, later;
	if (!read_tally(s, &used))
		return lam_fail_errno(err, s->path);
	size_t units = lam_ceil_div(size, TALLY_UNIT), room = units * TALLY_UNIT;
	uint64_t cap = lam_shelf_cap(s, used);
	if (room > cap)
		return lam_fail(err, "%s: %zu more bytes do not fit a cap of %" PRIu64, s->path,
				size, cap);

	/* The tally errs upward until a walk. Trimming a tenth more makes walks rare. */
	if (!used || used + room > cap) {
		lam_shelf_usage left;
		if (!lam_shelf_trim(s, (cap - room) / 10 * 9, &left, err))
			return false;
		if (!read_tally(s, &later))
			return lam_fail_errno(err, s->path);
		uint64_t meanwhile = later > used ? later - used : 0;
		if (ftruncate(s->tally, (off_t)lam_ceil_div(left.bytes + meanwhile, TALLY_UNIT)))
			return lam_fail_errno(err, s->path);
	}
	void *marks = lam_alloc(units, 1);
	bool ok = lam_write(s->tally, s->path, marks, units, err);
	free(marks);
	return ok;
}
