/* write.c: the writer of dumps.
 *
 * A .tet's index precedes its values, and a run's length is not known, so for one the values wait
 * in a nameless file beside it until the dump is committed. */
#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/output.h"
#include "formats/bst1.h"
#include "formats/dump/folder.h"
#include "formats/tet.h"

enum { PIECE = 1 << 20 };

typedef struct {
	char *name;
	size_t step, rows, width;
	uint64_t offset; /* in the spool */
} entry;

struct lam_dump {
	const char *path;
	int folder;	   /* either this, */
	lam_output *spool; /* or this, with what stood at the path */
	struct stat replaced;

	int first_layer;
	bool begun, handed_on;
	entry *entries; /* in the order of their steps */
	size_t count, capacity;
};

static lam_tensor tensor_of(const entry *e)
{
	return (lam_tensor){
		e->name, &lam_types[LAM_F32], e->width ? 2 : 1, { e->rows, e->width }
	};
}

static size_t size_of(const entry *e)
{
	return e->rows * LAM_MAX(e->width, 1) * sizeof(float);
}

static bool holds_a_dump(const char *path)
{
	lam_err ignored;
	lam_dump_name name;
	lam_source *old = lam_source_open(path, &ignored);
	bool holds = old && old->format == &lam_tet_format;
	for (size_t i = 0; holds && i < old->count; i++)
		holds = lam_dump_name_parse(old->tensors[i].name, &name);
	lam_source_close(old);
	return holds;
}

static bool open_spool(lam_dump *dump, lam_err *err)
{
	struct stat *old = &dump->replaced;
	if (stat(dump->path, old) == 0 &&
	    (!S_ISREG(old->st_mode) || (old->st_size && !holds_a_dump(dump->path))))
		return lam_fail(err, "%s: is not a dump, and will not be replaced", dump->path);
	return (dump->spool = lam_output_open(dump->path, err)) != NULL;
}

lam_dump *lam_dump_open(const char *path, int first_layer, lam_err *err)
{
	lam_dump *dump = lam_alloc(1, sizeof *dump);
	*dump = (lam_dump){ path, .folder = -1, .first_layer = first_layer };
	const char *extension = strrchr(path, '.');
	if (extension && strcasecmp(extension, ".tet") == 0
		    ? open_spool(dump, err)
		    : (dump->folder = lam_dump_folder_open(path, err)) >= 0)
		return dump;
	lam_dump_close(dump);
	return NULL;
}

static bool begin(lam_dump *dump, lam_str state, lam_err *err)
{
	dump->begun = true;
	if (dump->spool)
		return true;
	if (dump->first_layer && lam_dump_mark_take(dump->folder, dump->first_layer,
						    XXH3_64bits(state.data, state.size)))
		return lam_dump_folder_clear(dump->path, dump->folder, dump->first_layer, err);
	if (flock(dump->folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return lam_fail(err, "%s: another run is writing a dump there", dump->path);
	return lam_dump_folder_clear(dump->path, dump->folder, 0, err);
}

/* Brings the file of an entry that has lost rows into line with it. */
static bool shorten(const lam_dump *dump, const entry *e, lam_err *err)
{
	char *path = lam_format("%s/%s.bin", dump->path, e->name);
	lam_tensor tensor = tensor_of(e);
	uint8_t header[LAM_BST1_MAX_HEADER];
	size_t size = lam_bst1_header(&tensor, header);
	int fd = e->rows ? open(path, O_WRONLY | O_CLOEXEC) : -1;
	bool ok = e->rows ? fd >= 0 && ftruncate(fd, (off_t)(size + size_of(e))) == 0 &&
				    pwrite(fd, header, size, 0) == (ssize_t)size
			  : unlink(path) == 0 || errno == ENOENT;
	if (!ok)
		lam_err_set_errno(err, path);
	if (fd >= 0)
		close(fd);
	free(path);
	return ok;
}

bool lam_dump_step(lam_dump *dump, size_t position, lam_str state, lam_err *err)
{
	if (!dump->begun)
		return begin(dump, state, err);
	for (size_t i = dump->count; i-- > 0;) {
		entry *e = &dump->entries[i];
		if (e->step + e->rows <= position)
			break;
		e->rows = position - LAM_MIN(position, e->step);
		if (!dump->spool && !shorten(dump, e, err))
			return false;
		if (e->rows == 0)
			free(dump->entries[--dump->count].name);
	}
	return true;
}

bool lam_dump_hand_on(lam_dump *dump, int layer, lam_str state, lam_err *err)
{
	if (dump->spool || dump->handed_on)
		return true;
	dump->handed_on = true;
	return lam_dump_mark_leave(dump->path, dump->folder, layer,
				   XXH3_64bits(state.data, state.size), err);
}

static bool write_file(const lam_dump *dump, const entry *e, const float *values, lam_err *err)
{
	char *path = lam_format("%s/%s.bin", dump->path, e->name);
	lam_output *output = lam_output_open(path, err);
	lam_tensor tensor = tensor_of(e);
	tensor.data = (const uint8_t *)values;
	bool ok = output && lam_bst1_write(output->fd, path, &tensor, err) &&
		  lam_output_commit(output, err);
	lam_output_close(output);
	free(path);
	return ok;
}

bool lam_dump_put(lam_dump *dump, const lam_dump_name *name, const float *values, size_t rows,
		  size_t width, lam_err *err)
{
	if (dump->count == LAM_MAX_TENSORS)
		return lam_fail(err, "%s: more than %d tensors", dump->path, LAM_MAX_TENSORS);
	dump->entries = lam_grow(dump->entries, &dump->capacity, dump->count + 1, sizeof(entry));
	entry *e = &dump->entries[dump->count++];
	*e = (entry){ lam_dump_name_format(name), name->step, rows, width,
		      e > dump->entries ? e[-1].offset + size_of(e - 1) : 0 };
	return dump->spool ? lam_write_at(dump->spool->fd, dump->path, values, size_of(e),
					  e->offset, err)
			   : write_file(dump, e, values, err);
}

static int by_name(const void *a, const void *b)
{
	const entry *x = a, *y = b;
	return x->step == y->step ? strcmp(x->name, y->name) : x->step < y->step ? -1 : 1;
}

static bool write_tet(const lam_dump *dump, lam_err *err)
{
	if (dump->count)
		qsort(dump->entries, dump->count, sizeof(entry), by_name);
	lam_tet_dataset *sets = lam_alloc(dump->count, sizeof *sets);
	for (size_t i = 0; i < dump->count; i++)
		sets[i].as = tensor_of(&dump->entries[i]);
	lam_tet_writer *writer = lam_tet_writer_open(dump->path, sets, dump->count, err);
	free(sets);

	void *piece = lam_resize(NULL, PIECE, 1);
	bool ok = writer != NULL;
	for (const entry *e = dump->entries; ok && e < dump->entries + dump->count; e++)
		for (size_t at = 0; ok && at < size_of(e); at += PIECE) {
			size_t n = LAM_MIN(size_of(e) - at, PIECE);
			ok = lam_read_at(dump->spool->fd, dump->path, piece, n, e->offset + at,
					 err) &&
			     lam_tet_write(writer, piece, n, err);
		}
	struct stat now;
	if (ok && stat(dump->path, &now) == 0 && !lam_same_file(&now, &dump->replaced))
		ok = lam_fail(err, "%s: was written meanwhile; stages can share only a folder",
			      dump->path);
	ok = ok && lam_tet_commit(writer, err);
	lam_tet_writer_close(writer);
	free(piece);
	return ok;
}

bool lam_dump_commit(lam_dump *dump, lam_err *err)
{
	if (dump->spool)
		return write_tet(dump, err);
	return dump->begun || lam_dump_folder_clear(dump->path, dump->folder, 0, err);
}

void lam_dump_close(lam_dump *dump)
{
	if (!dump)
		return;
	for (size_t i = 0; i < dump->count; i++)
		free(dump->entries[i].name);
	free(dump->entries);
	lam_output_close(dump->spool);
	if (dump->folder >= 0)
		close(dump->folder);
	free(dump);
}
