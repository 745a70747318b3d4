/* file.h: whole files, mapped; and descriptors, read and written to the end. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "base/err.h"
#include "base/str.h"

typedef struct lam_file {
	char *path; /* for messages */
	const uint8_t *data;
	size_t size;
	int fd;
	struct stat stat;
	struct lam_file *next; /* all open files are chained, so that a fault can name its own */
} lam_file;

/* Maps a file, or standard input for "-". What cannot be mapped, such as a pipe, is first copied
 * to a nameless temporary file, so that memory use does not depend on where the bytes came from. */
lam_file *lam_file_open(const char *path, lam_err *err);

/* The same, but a pipe may be endless: unless its first `head` bytes are `promising`, the file is
 * little more than those, and the caller must refuse it. With NULL they never are. */
lam_file *lam_file_open_warily(const char *path, size_t head, bool (*promising)(const lam_file *),
			       lam_err *err);

/* Maps the regular file behind fd, which it takes over even if it fails. */
lam_file *lam_file_adopt(int fd, const char *path, lam_err *err);

void lam_file_close(lam_file *file); /* takes NULL */

/* Touching one byte of a file may map as much as this around it, which counts as our memory. */
enum { LAM_MAP_GRAIN = 2 << 20 };

/* Says that these bytes will be read whole. The system then caches them in huge pages, which every
 * later process maps in a twentieth of the time. */
void lam_file_expect(const lam_file *file, const uint8_t *data, size_t size);

/* Unmaps what touching these bytes mapped. They can still be read. */
void lam_file_forget(const lam_file *file, const uint8_t *data, size_t size);

/* Starts reading just these mapped bytes, where touching them would read far around them. */
void lam_file_request(const uint8_t *data, size_t size);

static inline lam_str lam_file_bytes(const lam_file *file)
{
	return (lam_str){ (const char *)file->data, file->size };
}

static inline bool lam_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline bool lam_same_path(const char *a, const char *b)
{
	struct stat x, y;
	return stat(a, &x) == 0 && stat(b, &y) == 0 && lam_same_file(&x, &y);
}

bool lam_file_is_open(const struct stat *which);

/* Names the file that is mapped at an address, or returns NULL. Safe in a signal handler. */
const char *lam_file_path_at(const void *address);

/* Returns a descriptor for a file, or for standard input if the path is "-"; or -1. */
int lam_open_input(const char *path, const char **name, lam_err *err);

/* Returns a descriptor for a file without a name under $TMPDIR, or -1. */
int lam_temporary(lam_err *err);

/* Reads until `size` bytes have come or the input ends; *got says how many came. */
bool lam_read(int fd, const char *name, void *data, size_t size, size_t *got, lam_err *err);
bool lam_write(int fd, const char *name, const void *data, size_t size, lam_err *err);

/* The same at an offset, leaving the descriptor's own alone. A file that ends early is an error. */
bool lam_read_at(int fd, const char *name, void *data, size_t size, uint64_t offset, lam_err *err);
bool lam_write_at(int fd, const char *name, const void *data, size_t size, uint64_t offset,
		  lam_err *err);
