/* bst1_folder.c: a folder of BST1 files as a source, each named as its file less the extension.
 *
 * A dump can have more files than a process may hold open or mapped, so a read opens its own.
 * Threads may read at once. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <unistd.h>

#include "formats/bst1.h"
#include "formats/folder.h"

#define DUMP_FILE "step[0-9]*_layer[0-9]*.bin"

typedef struct {
	const char *path;
	bool gzipped;
	uint8_t header[LAM_BST1_MAX_HEADER];
	size_t header_size, size;
} member;

/* The gzipped member that was last read. */
typedef struct {
	pthread_mutex_t lock;
	const member *of;
	lam_file *file;
} inflated;

/* Leaves the header empty for what is no regular file. */
static bool peek(member *m)
{
	struct stat s;
	if (stat(m->path, &s))
		return false;
	if (!S_ISREG(s.st_mode))
		return true;
	int fd = open(m->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	m->size = (size_t)s.st_size;
	m->header_size = lam_bst1_peek(fd, m->header, &m->gzipped);
	close(fd);
	return true;
}

/* Such a file must be sound; any other that is not BST1 is passed over. */
static bool named_as_dump(const char *name)
{
	return fnmatch(DUMP_FILE, name, 0) == 0 || fnmatch(DUMP_FILE ".gz", name, 0) == 0;
}

static bool recognizes(const char *path, const lam_file *file)
{
	if (file || lam_folder_has(path, "*.safetensors"))
		return false;
	lam_arena arena = { 0 };
	bool found = false;
	for (const char **name = lam_folder_list(path, "*", &arena); *name && !found; name++) {
		member m = { lam_arena_format(&arena, "%s/%s", path, *name) };
		found = named_as_dump(*name) ||
			(peek(&m) && lam_bst1_starts(m.header, m.header_size));
	}
	lam_arena_free(&arena);
	return found;
}

static bool check_size(const lam_tensor *tensor, const char *path, size_t size, lam_err *err)
{
	size_t due = lam_bst1_header_size(tensor->rank) + tensor->count * tensor->type->bytes;
	return size == due ||
	       lam_fail(err, "%s: %s: it has %zu bytes, where its header says %zu", path,
			size < due ? "truncated" : "more than one record", size, due);
}

static bool add_member(lam_source *source, const char *name, lam_err *err)
{
	member *m = lam_arena_alloc(&source->arena, 1, sizeof *m);
	m->path = lam_arena_format(&source->arena, "%s/%s", source->path, name);
	if (!peek(m))
		return (errno == ENOENT && !named_as_dump(name)) || lam_fail_errno(err, m->path);
	if (!named_as_dump(name) && !lam_bst1_starts(m->header, m->header_size))
		return true;

	lam_tensor tensor;
	if (!lam_bst1_parse(m->header, m->header_size, m->path, &tensor, err) ||
	    (!m->gzipped && !check_size(&tensor, m->path, m->size, err)))
		return false;
	tensor.name = lam_source_stem(source, name);
	tensor.private = m;
	return lam_source_add(source, tensor, 0, err);
}

static bool open_folder(lam_source *source, const lam_file *file, lam_err *err)
{
	(void)file;
	inflated *last = source->private = lam_arena_alloc(&source->arena, 1, sizeof *last);
	pthread_mutex_init(&last->lock, NULL);
	for (const char **name = lam_folder_list(source->path, "*", &source->arena); *name; name++)
		if (!add_member(source, *name, err))
			return false;
	return true;
}

static bool inflate_member(inflated *last, const lam_tensor *tensor, lam_err *err)
{
	const member *m = tensor->private;
	lam_file_close(last->file);
	lam_file *packed = lam_file_open(m->path, err);
	last->file = packed ? lam_bst1_inflate(packed, err) : NULL;
	lam_file_close(packed);
	last->of = last->file && check_size(tensor, m->path, last->file->size, err) ? m : NULL;
	return last->of != NULL;
}

static bool read_member(const lam_tensor *tensor, size_t first, size_t count, void *out,
			lam_err *err)
{
	const member *m = tensor->private;
	size_t offset = lam_bst1_header_size(tensor->rank) + first * tensor->type->bytes;
	size_t size = count * tensor->type->bytes;
	if (m->gzipped) {
		inflated *last = tensor->source->private;
		pthread_mutex_lock(&last->lock);
		bool ok = (last->of == m || inflate_member(last, tensor, err)) &&
			  lam_read_at(last->file->fd, m->path, out, size, offset, err);
		pthread_mutex_unlock(&last->lock);
		return ok;
	}
	int fd = open(m->path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return lam_fail_errno(err, m->path);
	bool ok = lam_read_at(fd, m->path, out, size, offset, err);
	close(fd);
	return ok;
}

static void close_folder(lam_source *source)
{
	const inflated *last = source->private;
	lam_file_close(last->file);
}

const lam_format_row lam_bst1_folder_format = { "bst1", recognizes, open_folder, read_member,
						.close = close_folder };
