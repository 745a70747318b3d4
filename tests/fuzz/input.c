#include "input.h"

#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define HEADING "\n==> "
#define GAP "<gap>"
#define FIRST_SPLIT "input/a-00001-of-00002.gguf" /* these open by a part, not by the folder */
enum { HEADING_SIZE = sizeof HEADING - 1, GAP_SIZE = 512, RUN = 4096, MOST_TENSORS = 64 };

static void fill(int fd, const uint8_t *data, size_t size)
{
	lam_err err;
	for (off_t at = 0; size > 0;) {
		const uint8_t *gap = memmem(data, size, GAP, strlen(GAP));
		size_t n = gap ? (size_t)(gap - data) : size, used = gap ? n + strlen(GAP) : n;
		if (!lam_write_at(fd, "input", data, n, (uint64_t)at, &err) ||
		    (gap && ftruncate(fd, at += (off_t)n + GAP_SIZE)))
			abort();
		data += used;
		size -= used;
	}
}

/* A mutated name may be one that no file can have. */
static void try_writing(const char *path, const uint8_t *data, size_t size)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0)
		return;
	fill(fd, data, size);
	close(fd);
}

static void write_part(const uint8_t *name, const uint8_t *end)
{
	const uint8_t *newline = memchr(name, '\n', end - name);
	if (!newline)
		return;
	char *path = lam_format("input/%.*s", (int)LAM_MIN(newline - name, 200), name);
	if (!strstr(path, "..")) {
		for (char *slash = path; (slash = strchr(slash, '/')); *slash++ = '/') {
			*slash = '\0';
			mkdir(path, 0700);
		}
		try_writing(path, newline + 1, end - newline - 1);
	}
	free(path);
}

static int remove_entry(const char *path, const struct stat *stat, int kind, struct FTW *walk)
{
	(void)stat, (void)kind, (void)walk;
	return remove(path);
}

const char *fuzz_path(const uint8_t *data, size_t size)
{
	nftw("input", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	if (memmem(data, size, "\x89HDF", 4)) /* see targets/hdf5.c */
		size = 0;
	if (size < HEADING_SIZE || memcmp(data, HEADING, HEADING_SIZE) != 0) {
		try_writing("input", data, size);
		return "input";
	}
	for (const uint8_t *end = data + size; data;) {
		const uint8_t *name = data + HEADING_SIZE;
		data = memmem(name, end - name, HEADING, HEADING_SIZE);
		write_part(name, data ? data : end);
	}
	return access(FIRST_SPLIT, F_OK) == 0 ? FIRST_SPLIT : "input";
}

lam_source *fuzz_source(const uint8_t *data, size_t size)
{
	lam_err err;
	return lam_source_open(fuzz_path(data, size), &err);
}

static void read_ends(const lam_tensor *tensor)
{
	lam_err err;
	size_t count = LAM_MIN(tensor->count, RUN);
	float *values = lam_alloc(count, sizeof *values);
	if (lam_tensor_read_f32(tensor, 0, count, values, &err))
		lam_tensor_read_f32(tensor, tensor->count - count, count, values, &err);
	free(values);
}

void fuzz_read_tensors(const uint8_t *data, size_t size)
{
	lam_source *source = fuzz_source(data, size);
	if (!source)
		return;
	for (size_t i = 0; i < LAM_MIN(source->count, MOST_TENSORS); i++) {
		const lam_tensor *tensor = &source->tensors[i];
		if (lam_source_find(source, tensor->name) != tensor)
			abort();
		read_ends(tensor);
	}
	lam_source_id(source);
	lam_source_close(source);
}

int fuzz_descriptor(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	fill(fd, data, size);
	return fd;
}
