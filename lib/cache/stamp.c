#include "cache/stamp.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <math.h>
#include <signal.h>
#include <sys/vfs.h>
#include <time.h>

/* A second write within one tick of the file system's clock would get the same time. */
static bool is_settled(const struct stat *file)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	double age = (double)(now.tv_sec - file->st_ctim.tv_sec) +
		     1e-9 * (double)(now.tv_nsec - file->st_ctim.tv_nsec);
	return fabs(age) > (file->st_ctim.tv_nsec ? 0.02 : 2);
}

/* Writes through a mapping, as NumPy's memmap makes them, set the times only once in a while; on
 * tmpfs, perhaps never. A lease is refused while anyone has the file open for writing, and on NFS
 * for other reasons too. */
static bool may_change_unseen(int fd)
{
	struct statfs disk;
	if (fstatfs(fd, &disk) || disk.f_type == TMPFS_MAGIC)
		return true;
	fcntl(fd, F_SETSIG, SIGURG); /* a writer that came just now would kill us with SIGIO */
	if (fcntl(fd, F_SETLEASE, F_RDLCK))
		return errno == EAGAIN && disk.f_type != NFS_SUPER_MAGIC;
	fcntl(fd, F_SETLEASE, F_UNLCK);
	return false;
}

bool lam_stamp_take(const lam_source *source, lam_digest *stamp)
{
	*stamp = (lam_digest){ lam_source_id(source) }; /* in a disk image, all times may be 0 */
	for (size_t i = 0; i < source->file_count; i++) {
		const struct stat *s = &source->files[i]->stat;
		if (!is_settled(s) || may_change_unseen(source->files[i]->fd))
			return false;
		LAM_DIGEST_ADD_NUMBERS(stamp, s->st_dev, s->st_ino, s->st_size, s->st_mtim.tv_sec,
				       s->st_mtim.tv_nsec, s->st_ctim.tv_sec, s->st_ctim.tv_nsec);
	}
	return true;
}

bool lam_stamp_holds(const lam_source *source)
{
	for (size_t i = 0; i < source->file_count; i++) {
		const struct stat *then = &source->files[i]->stat;
		struct stat now;
		if (fstat(source->files[i]->fd, &now) ||
		    memcmp(&now.st_ctim, &then->st_ctim, sizeof now.st_ctim) != 0)
			return false;
	}
	return true;
}
