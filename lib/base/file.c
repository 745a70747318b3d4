#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/mem.h"

static lam_file *open_files;
static pthread_mutex_t open_files_lock = PTHREAD_MUTEX_INITIALIZER;

bool lam_read(int fd, const char *name, void *data, size_t size, size_t *got, lam_err *err)
{
	for (*got = 0; *got < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(read(fd, (char *)data + *got, size - *got));
		if (n < 0)
			return lam_fail_errno(err, name);
		if (n == 0)
			break;
		*got += (size_t)n;
	}
	return true;
}

bool lam_write(int fd, const char *name, const void *data, size_t size, lam_err *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (n < 0)
			return lam_fail_errno(err, name);
		done += (size_t)n;
	}
	return true;
}

bool lam_read_at(int fd, const char *name, void *data, size_t size, uint64_t offset, lam_err *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(
			pread(fd, (char *)data + done, size - done, (off_t)(offset + done)));
		if (n < 0)
			return lam_fail_errno(err, name);
		if (n == 0)
			return lam_fail(err, "%s: cut short while in use", name);
		done += (size_t)n;
	}
	return true;
}

bool lam_write_at(int fd, const char *name, const void *data, size_t size, uint64_t offset,
		  lam_err *err)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(
			pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done)));
		if (n < 0)
			return lam_fail_errno(err, name);
		done += (size_t)n;
	}
	return true;
}

int lam_temporary(lam_err *err)
{
	const char *folder = getenv("TMPDIR");
	char *path = lam_format("%s/lamina-XXXXXX", folder && *folder ? folder : "/tmp");
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		lam_err_set_errno(err, path);
	else
		unlink(path);
	free(path);
	return fd;
}

int lam_open_input(const char *path, const char **name, lam_err *err)
{
	bool is_stdin = strcmp(path, "-") == 0;
	*name = is_stdin ? "standard input" : path;
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
			  : open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		lam_err_set_errno(err, *name);
	return fd;
}

/* Adds at least `size` bytes to a temporary file, or all that are left, and maps what it has. */
static lam_file *spool(int from, const char *name, int to, size_t size, lam_err *err)
{
	char buffer[1 << 16];
	for (size_t got = sizeof buffer, done = 0; got == sizeof buffer && done < size; done += got)
		if (!lam_read(from, name, buffer, sizeof buffer, &got, err) ||
		    !lam_write(to, "temporary file", buffer, got, err))
			return NULL;
	return lam_file_adopt(fcntl(to, F_DUPFD_CLOEXEC, 3), name, err);
}

lam_file *lam_file_open_warily(const char *path, size_t head, bool (*promising)(const lam_file *),
			       lam_err *err)
{
	const char *name;
	int fd = lam_open_input(path, &name, err);
	if (fd < 0)
		return NULL;
	/* Files under /proc claim to be empty, and standard input may be partly read. */
	struct stat s;
	if (fstat(fd, &s) == 0 && S_ISREG(s.st_mode) && s.st_size && lseek(fd, 0, SEEK_CUR) == 0)
		return lam_file_adopt(fd, name, err);

	int copy = lam_temporary(err);
	lam_file *file = copy < 0 ? NULL : spool(fd, name, copy, head, err);
	if (file && file->size >= head && promising && promising(file)) {
		lam_file_close(file);
		lseek(copy, 0, SEEK_END); /* the look may have moved it */
		file = spool(fd, name, copy, SIZE_MAX, err);
	}
	if (copy >= 0)
		close(copy);
	close(fd);
	return file;
}

lam_file *lam_file_open(const char *path, lam_err *err)
{
	return lam_file_open_warily(path, SIZE_MAX, NULL, err);
}

lam_file *lam_file_adopt(int fd, const char *path, lam_err *err)
{
	struct stat s;
	const void *data = MAP_FAILED;
	if (fstat(fd, &s) == 0)
		data = s.st_size ? mmap(NULL, (size_t)s.st_size, PROT_READ, MAP_SHARED, fd, 0) : "";
	if (data == MAP_FAILED) {
		lam_err_set_errno(err, path);
		close(fd);
		return NULL;
	}
	lam_file *file = lam_alloc(1, sizeof *file);
	pthread_mutex_lock(&open_files_lock);
	*file = (lam_file){ lam_format("%s", path), data, (size_t)s.st_size, fd, s, open_files };
	open_files = file;
	pthread_mutex_unlock(&open_files_lock);
	return file;
}

void lam_file_close(lam_file *file)
{
	if (!file)
		return;
	pthread_mutex_lock(&open_files_lock);
	lam_file **link = &open_files;
	while (*link != file)
		link = &(*link)->next;
	*link = file->next;
	pthread_mutex_unlock(&open_files_lock);

	if (file->size)
		munmap((void *)file->data, file->size);
	close(file->fd);
	free(file->path);
	free(file);
}

static void advise(const lam_file *file, const uint8_t *data, size_t size, int advice)
{
	size_t before = LAM_MIN((uintptr_t)data % LAM_MAP_GRAIN, (size_t)(data - file->data));
	size_t after = LAM_MIN(-(uintptr_t)(data + size) % LAM_MAP_GRAIN,
			       (size_t)(file->data + file->size - (data + size)));
	madvise((void *)(data - before), before + size + after, advice);
}

void lam_file_forget(const lam_file *file, const uint8_t *data, size_t size)
{
	advise(file, data, size, MADV_DONTNEED);
}

void lam_file_expect(const lam_file *file, const uint8_t *data, size_t size)
{
	advise(file, data, size, MADV_HUGEPAGE);
}

void lam_file_request(const uint8_t *data, size_t size)
{
	size_t before = (uintptr_t)data % (size_t)getpagesize();
	madvise((void *)(data - before), before + size, MADV_WILLNEED);
}

bool lam_file_is_open(const struct stat *which)
{
	pthread_mutex_lock(&open_files_lock);
	const lam_file *file = open_files;
	while (file && !lam_same_file(&file->stat, which))
		file = file->next;
	pthread_mutex_unlock(&open_files_lock);
	return file != NULL;
}

const char *lam_file_path_at(const void *address)
{
	for (const lam_file *file = open_files; file; file = file->next)
		if ((uintptr_t)address - (uintptr_t)file->data < file->size)
			return file->path;
	return NULL;
}
