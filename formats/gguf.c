/* gguf.c: GGUF versions 2 and 3, whole or split. All numbers are little-endian.
 *
 *	"GGUF"  u32 version  u64 tensors  u64 values
 *	the values (gguf_values.c)
 *	for each tensor:  name  u32 rank  u64 extents, fastest first  u32 type  u64 offset
 *	zeros up to a multiple of general.alignment, where the offsets count from
 *
 * A split model is whole GGUFs named NAME-00001-of-00003.gguf and so on, each with some of the
 * tensors. The first has the metadata. */
#include "formats/gguf.h"

#include <inttypes.h>
#include <math.h>

#include "formats/cursor.h"
#include "formats/mistakes.h"
#include "formats/source.h"

enum { MAX_PARTS = 1000, MAX_ALIGNMENT = 1 << 30 };

#define PART_SUFFIX "-%05d-of-%05d.gguf"

/* One file, read up to its list of tensors. */
typedef struct {
	const lam_file *file;
	lam_gguf gguf;
	uint64_t tensors, alignment;
	lam_cursor list;
} part;

static bool has_magic(lam_str bytes)
{
	return lam_str_begins(bytes, "GGUF");
}

static bool recognizes(const char *path, const lam_file *file)
{
	(void)path;
	return file && has_magic(lam_file_bytes(file));
}

static double number(const part *p, const char *key, double otherwise)
{
	const lam_gguf_value *value = lam_gguf_find(&p->gguf, key);
	return value ? lam_gguf_number(value, 0) : otherwise;
}

static bool read_alignment(part *p, lam_err *err)
{
	double claimed = number(p, "general.alignment", 32);
	for (p->alignment = 1; p->alignment <= MAX_ALIGNMENT; p->alignment *= 2)
		if ((double)p->alignment == claimed)
			return true;
	return lam_fail(err, "general.alignment is %g, which is no power of two", claimed);
}

static bool read_header(part *p, lam_str bytes, lam_arena *arena, lam_err *err)
{
	if (!has_magic(bytes))
		return lam_fail(err, "%s",
				lam_mistaken_file(bytes) ? lam_mistaken_file(bytes) : "is no GGUF");
	lam_cursor c = lam_cursor_on(bytes);
	lam_cursor_take(&c, 4, 1);
	uint32_t version = p->gguf.version = (uint32_t)lam_cursor_uint(&c, 4);
	p->tensors = lam_cursor_uint(&c, 8);
	uint64_t values = lam_cursor_uint(&c, 8);
	if (c.overrun)
		return lam_fail(err, "cut short in its header, perhaps half downloaded");
	if (version && version % (1 << 24) == 0)
		return lam_fail(err, "is a big-endian GGUF; gguf-convert-endian makes it little");
	if (version != 2 && version != 3)
		return lam_fail(err, "is GGUF version %" PRIu32 "; Lamina reads 2 and 3", version);
	if (p->tensors > LAM_MAX_TENSORS)
		return lam_fail(err, "claims %" PRIu64 " tensors; the limit is %d", p->tensors,
				LAM_MAX_TENSORS);
	if (!lam_gguf_parse(&p->gguf, (lam_str){ (const char *)c.at, c.left }, values, arena, err))
		return false;
	lam_cursor_take(&c, p->gguf.bytes.size, 1);
	p->list = c;
	return read_alignment(p, err);
}

const lam_gguf *lam_gguf_read(lam_str bytes, lam_arena *arena, lam_err *err)
{
	part *p = lam_arena_alloc(arena, 1, sizeof *p);
	return read_header(p, bytes, arena, err) ? &p->gguf : NULL;
}

lam_str lam_gguf_extract(const lam_gguf *gguf, const char *const *left_out, lam_arena *arena)
{
	struct {
		char magic[4];
		uint32_t version;
		uint64_t tensors, values;
	} header = { "GGUF", gguf->version };
	char *file = lam_arena_alloc(arena, 1, sizeof header + gguf->bytes.size);
	char *end = file + sizeof header;
	for (const lam_gguf_value *v = gguf->values; v < gguf->values + gguf->count; v++) {
		const char *const *key = left_out;
		while (*key && !lam_str_is(v->key, *key))
			key++;
		if (!*key) {
			end = mempcpy(end, v->record.data, v->record.size);
			header.values++;
		}
	}
	memcpy(file, &header, sizeof header);
	return (lam_str){ file, (size_t)(end - file) };
}

static bool open_part(lam_source *source, const lam_file *file, part *p, lam_err *err)
{
	p->file = file;
	return read_header(p, lam_file_bytes(file), &source->arena, err) ||
	       lam_fail_within(err, "%s", file->path);
}

/* Fills in all but the file. `name` has room for LAM_MAX_NAME bytes and a zero. */
static bool read_entry(lam_cursor *c, lam_tensor *t, char *name, lam_err *err)
{
	lam_str text = lam_cursor_string(c);
	if (text.size > LAM_MAX_NAME || memchr(text.data, 0, text.size))
		return lam_fail(err, "a tensor's name is over %d bytes long or holds a zero byte",
				LAM_MAX_NAME);
	*(char *)mempcpy(name, text.data, text.size) = 0;

	uint64_t rank = lam_cursor_uint(c, 4);
	if (rank > LAM_MAX_RANK)
		return lam_fail(err, "tensor %s has %" PRIu64 " axes; the limit is %d", name, rank,
				LAM_MAX_RANK);
	*t = (lam_tensor){ .name = name, .rank = (int)rank };
	while (rank)
		t->shape[--rank] = lam_cursor_uint(c, 8);
	uint64_t type = lam_cursor_uint(c, 4);
	t->offset = lam_cursor_uint(c, 8);
	if (c->overrun)
		return lam_fail(err, "cut short in its list of tensors, perhaps half downloaded");
	if (type >= LAM_GGML_TYPES || !lam_types[type].name)
		return lam_fail(err, "tensor %s has the unknown ggml type %" PRIu64, name, type);
	t->type = &lam_types[type];
	return true;
}

static bool add_tensors(lam_source *source, const part *p, lam_err *err)
{
	char name[LAM_MAX_NAME + 1];
	lam_tensor t;
	lam_cursor c = p->list; /* once through, since the offsets count from the list's end */
	for (size_t i = 0; i < p->tensors; i++)
		if (!read_entry(&c, &t, name, err))
			return lam_fail_within(err, "%s", p->file->path);
	size_t start = lam_round_up(p->file->size - c.left, p->alignment), first = source->count;

	c = p->list;
	for (size_t i = 0; i < p->tensors && read_entry(&c, &t, name, err); i++) {
		if (t.offset % p->alignment) {
			lam_err_set(err, "%s: tensor %s is not aligned to %" PRIu64 " bytes",
				    p->file->path, name, p->alignment);
			if (!lam_source_tolerate(source, err))
				return false;
		}
		t.file = p->file;
		if (!lam_source_add(source, t, start + LAM_MIN(t.offset, UINT64_MAX - start), err))
			return false;
	}
	if (!source->gguf)
		source->gguf = memcpy(lam_arena_alloc(&source->arena, 1, sizeof p->gguf), &p->gguf,
				      sizeof p->gguf);
	return lam_source_check_overlap(source, first, err);
}

static bool add_part(lam_source *source, const char *path, int i, int parts, lam_err *err)
{
	part p;
	const lam_file *file;
	if (!lam_source_map(source, path, &file, err))
		return false;
	if (!file)
		return lam_fail(err, "%s: part %d of %d is missing", path, i + 1, parts);
	if (!open_part(source, file, &p, err))
		return false;
	if (number(&p, "split.no", NAN) != i || number(&p, "split.count", NAN) != parts)
		return lam_fail(err, "%s: is not part %d of %d, as its name says", path, i + 1,
				parts);
	return add_tensors(source, &p, err);
}

/* Any part stands for the whole model. */
static bool add_parts(lam_source *source, const part *given, lam_err *err)
{
	double count = number(given, "split.count", 1), index = number(given, "split.no", 0);
	if (!(count <= MAX_PARTS && index >= 0 && index < count))
		return lam_fail(err, "%s: claims to be part %g of %g; the limit is %d",
				source->path, index + 1, count, MAX_PARTS);
	int parts = (int)count;
	const char *suffix = lam_arena_format(&source->arena, PART_SUFFIX, (int)index + 1, parts);
	if (!lam_ends_with(source->path, suffix))
		return lam_fail(err, "%s: is one of %d parts; to find the others it must end in %s",
				source->path, parts, suffix);

	int stem = (int)(strlen(source->path) - strlen(suffix));
	for (int i = 0; i < parts; i++) {
		const char *path = lam_arena_format(&source->arena, "%.*s" PART_SUFFIX, stem,
						    source->path, i + 1, parts);
		if (i == (int)index ? !add_tensors(source, given, err)
				    : !add_part(source, path, i, parts, err))
			return false;
	}
	double promised = number(given, "split.tensors.count", (double)source->count);
	return promised == (double)source->count ||
	       lam_fail(err, "%s: its parts hold %zu tensors, not %g: are they of one model?",
			source->path, source->count, promised);
}

static bool open_gguf(lam_source *source, const lam_file *file, lam_err *err)
{
	part p;
	if (!open_part(source, file, &p, err))
		return false;
	return number(&p, "split.count", 1) > 1 ? add_parts(source, &p, err)
						: add_tensors(source, &p, err);
}

const lam_format_row lam_gguf_format = { "gguf", recognizes, open_gguf };
