/* bst1_gzip.c: inflates a record at a time, so that a bomb ends where it stops being BST1. */
#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include "formats/bst1.h"
#include "formats/codec.h"

enum { PIECE = 1 << 17, ALLOWANCE = 128 << 20 };

static gzFile open_from_start(int fd)
{
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 3);
	gzFile in = lseek(own, 0, SEEK_SET) == 0 ? gzdopen(own, "r") : NULL;
	if (!in && own >= 0)
		close(own);
	return in;
}

static size_t take(gzFile in, void *out, size_t size)
{
	int got = gzread(in, out, (unsigned)size);
	return (size_t)LAM_MAX(got, 0);
}

static size_t take_header(gzFile in, uint8_t *out)
{
	size_t got = take(in, out, lam_bst1_header_size(0));
	if (got == lam_bst1_header_size(0) && out[4] <= LAM_MAX_RANK)
		got += take(in, out + got, lam_bst1_header_size(out[4]) - got);
	return got;
}

size_t lam_bst1_peek(int fd, uint8_t out[LAM_BST1_MAX_HEADER], bool *gzipped)
{
	ssize_t got = pread(fd, out, LAM_BST1_MAX_HEADER, 0);
	gzFile in = got >= 2 && out[0] == 0x1f && out[1] == 0x8b ? open_from_start(fd) : NULL;
	if (gzipped)
		*gzipped = in != NULL;
	if (!in)
		return (size_t)LAM_MAX(got, 0);
	size_t size = take_header(in, out);
	gzclose(in);
	return size;
}

static bool sound(gzFile in, const char *path, lam_err *err)
{
	int code;
	gzerror(in, &code);
	return code == Z_OK || lam_fail(err, "%s: its gzip data is %s", path,
					code == Z_BUF_ERROR ? "cut short" : "damaged");
}

static bool fits(const lam_file *file, size_t stored, size_t inflated, lam_err *err)
{
	return lam_deflate_fits(stored, inflated, ALLOWANCE, err) ||
	       lam_fail_within(err, "%s: is cut short, or must be gunzipped first", file->path);
}

/* A claim is held against the whole file, and so is found out before it is inflated. */
static bool check_claim(const lam_file *file, size_t records, size_t size, lam_err *err)
{
	if (records > LAM_MAX_TENSORS)
		return lam_fail(err, "%s: more than %d tensors", file->path, LAM_MAX_TENSORS);
	return fits(file, file->size, size, err);
}

static bool copy_records(gzFile in, int fd, const lam_file *file, lam_err *err)
{
	uint8_t piece[PIECE + LAM_BST1_MAX_HEADER]; /* small records are gathered */
	size_t held = 0, records = 0;
	for (size_t got; (got = take_header(in, piece + held));) {
		lam_tensor record;
		if (!sound(in, file->path, err) ||
		    !lam_bst1_parse(piece + held, got, file->path, &record, err) ||
		    !check_claim(file, ++records, record.count * record.type->bytes, err))
			return false;
		for (size_t left = record.count * record.type->bytes; got; left -= got) {
			if ((held += got) >= PIECE) {
				if (!fits(file, (size_t)gzoffset(in), (size_t)gztell(in), err) ||
				    !lam_write(fd, "temporary file", piece, held, err))
					return false;
				held = 0;
			}
			got = take(in, piece + held, LAM_MIN(left, PIECE - held));
		}
	}
	return sound(in, file->path, err) && lam_write(fd, "temporary file", piece, held, err);
}

lam_file *lam_bst1_inflate(const lam_file *file, lam_err *err)
{
	gzFile in = open_from_start(file->fd);
	if (!in) {
		lam_err_set_errno(err, file->path);
		return NULL;
	}
	gzbuffer(in, PIECE / 2);
	int fd = lam_temporary(err);
	bool ok = fd >= 0 && copy_records(in, fd, file, err);
	gzclose(in);
	if (!ok && fd >= 0)
		close(fd);
	return ok ? lam_file_adopt(fd, file->path, err) : NULL;
}
