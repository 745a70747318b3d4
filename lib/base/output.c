#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"

static bool is_behind(int fd, const struct stat *file)
{
	struct stat s;
	return fstat(fd, &s) == 0 && lam_same_file(&s, file);
}

/* Where the file system has no O_TMPFILE, the file cannot be linked and is copied in the end. */
static int open_nameless(const char *target)
{
	char *copy = lam_format("%s", target), *pattern = lam_format("%s.XXXXXX", target);
	int fd = open(dirname(copy), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (fd < 0 && (fd = mkostemp(pattern, O_CLOEXEC)) >= 0)
		unlink(pattern);
	free(copy);
	free(pattern);
	return fd;
}

static bool open_descriptor(lam_output *output, const char *path, lam_err *err)
{
	struct stat old;
	bool exists = (strcmp(path, "-") == 0 ? fstat(STDOUT_FILENO, &old) : stat(path, &old)) == 0;
	if (exists && S_ISREG(old.st_mode) &&
	    (lam_file_is_open(&old) || is_behind(STDIN_FILENO, &old)))
		return lam_fail(err, "%s: is an input, and will not be overwritten", output->path);

	if (exists && is_behind(STDOUT_FILENO, &old)) {
		output->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	} else if (exists && !S_ISREG(old.st_mode)) {
		output->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else if (!exists || access(path, W_OK) == 0) {
		output->target = exists ? realpath(path, NULL) : lam_format("%s", path);
		output->fd = output->target ? open_nameless(output->target) : -1;
	}
	if (output->fd >= 0)
		output->stream = fdopen(output->fd, "w");
	return output->stream || lam_fail_errno(err, output->path);
}

lam_output *lam_output_open(const char *path, lam_err *err)
{
	lam_output *output = lam_alloc(1, sizeof *output);
	output->path = lam_format("%s", strcmp(path, "-") == 0 ? "standard output" : path);
	output->fd = -1;
	if (open_descriptor(output, path, err))
		return output;
	lam_output_close(output);
	return NULL;
}

static bool link_as(int fd, const char *path)
{
	char self[32];
	snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
	return linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool copy_as(int fd, const char *path)
{
	int to = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (to < 0)
		return false;
	ssize_t n = 1;
	for (off_t at = 0; n > 0;)
		n = sendfile(to, fd, &at, 1 << 30);
	bool whole = n == 0 && fdatasync(to) == 0;
	return close(to) == 0 && whole;
}

/* A link cannot replace a file, so this takes a second name for a moment, while signals wait. */
static bool replace(const lam_output *output, lam_err *err)
{
	struct stat old;
	bool exists = stat(output->target, &old) == 0;
	if (fdatasync(output->fd))
		return lam_fail_errno(err, output->path);

	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	char *interim = lam_format("%s.%d~", output->target, gettid());
	bool ok = (link_as(output->fd, interim) || copy_as(output->fd, interim)) &&
		  (!exists || chmod(interim, old.st_mode & 0777) == 0 || errno == EPERM) &&
		  rename(interim, output->target) == 0;
	if (!ok) {
		lam_err_set_errno(err, output->path);
		unlink(interim);
	}
	free(interim);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return ok;
}

bool lam_output_commit(lam_output *output, lam_err *err)
{
	if (fflush(output->stream) || ferror(output->stream))
		return lam_fail_errno(err, output->path);
	return !output->target || link_as(output->fd, output->target) || replace(output, err);
}

void lam_output_close(lam_output *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	else if (output->fd >= 0)
		close(output->fd);
	free(output->path);
	free(output->target);
	free(output);
}
