#include "formats/npy.h"

#include <ctype.h>

#include "formats/cursor.h"
#include "formats/grid.h"

#define MAGIC "\x93NUMPY"

enum { MAGIC_SIZE = sizeof MAGIC - 1, MAX_HEADER = 1 << 16, ALIGNMENT = 64 };

static const char *const spellings[LAM_TYPES] = {
	[LAM_F16] = "f2", [LAM_F32] = "f4", [LAM_F64] = "f8", [LAM_BOOL] = "b1",
	[LAM_I8] = "i1",  [LAM_I16] = "i2", [LAM_I32] = "i4", [LAM_I64] = "i8",
	[LAM_U8] = "u1",  [LAM_U16] = "u2", [LAM_U32] = "u4", [LAM_U64] = "u8",
};

const lam_type *lam_npy_type(const char *spelling, bool *big_endian)
{
	*big_endian = *spelling == '>';
	spelling += *spelling && strchr("<>|=", *spelling);
	for (size_t id = 0; id < LAM_TYPES; id++)
		if (spellings[id] && strcmp(spellings[id], spelling) == 0)
			return &lam_types[id];
	return NULL;
}

bool lam_npy_has(const lam_type *type)
{
	return spellings[lam_type_id_of(type)] != NULL;
}

const int *lam_fortran_order(int rank)
{
	static const int backwards[LAM_MAX_RANK] = { 7, 6, 5, 4, 3, 2, 1, 0 };
	return rank > 1 ? backwards + LAM_MAX_RANK - rank : NULL;
}

void lam_npy_write_header(FILE *out, const lam_tensor *tensor)
{
	enum { PREAMBLE = MAGIC_SIZE + 4 };
	char text[320];
	int n = sprintf(text, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
			tensor->type->bytes == 1 ? '|' : '<',
			spellings[lam_type_id_of(tensor->type)]);
	for (int d = 0; d < tensor->rank; d++)
		n += sprintf(text + n, d ? ", %zu" : "%zu", tensor->shape[d]);
	n += sprintf(text + n, "%s), }", tensor->rank == 1 ? "," : "");
	int length = (int)lam_round_up(PREAMBLE + (size_t)n + 1, ALIGNMENT) - PREAMBLE;
	fprintf(out, MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xff, length >> 8, length - 1, text);
}

/* What follows a key of the header and its colon, or "". */
static const char *value_of(const char *header, const char *key)
{
	const char *at = strstr(header, key);
	return at ? at + strlen(key) + strspn(at + strlen(key), "'\" :") : "";
}

static bool parse_shape(const char *text, lam_tensor *tensor)
{
	if (*text++ != '(')
		return false;
	for (char *end; isdigit((uint8_t)*text) && tensor->rank < LAM_MAX_RANK; text = end) {
		tensor->shape[tensor->rank++] = strtoull(text, &end, 10);
		end += strspn(end, "L, "); /* Python 2 wrote 3L */
	}
	return *text == ')';
}

static bool parse_header(const char *header, lam_tensor *tensor, lam_grid *grid, lam_err *err)
{
	const char *descr = value_of(header, "descr"), *fortran = value_of(header, "fortran_order");
	char spelling[16];
	snprintf(spelling, sizeof spelling, "%.*s", (int)strcspn(descr, "'\""), descr);
	if (!*descr || (*fortran != 'T' && *fortran != 'F'))
		return lam_fail(err, "the npy header is malformed");
	if (!(tensor->type = lam_npy_type(spelling, &grid->big_endian)))
		return lam_fail(err, "holds %s, not plain real numbers",
				*descr == '[' ? "records" : spelling);
	if (!parse_shape(value_of(header, "shape"), tensor))
		return lam_fail(err, "the shape is malformed or has more than %d axes",
				LAM_MAX_RANK);
	grid->order = *fortran == 'T' ? lam_fortran_order(tensor->rank) : NULL;
	return true;
}

static bool fetch(const lam_tensor *tensor, lam_chunk *chunk, lam_err *err)
{
	(void)err;
	chunk->values = ((const lam_grid *)tensor->private)->private;
	return true;
}

static bool recognizes(const char *path, const lam_file *file)
{
	(void)path;
	return file && lam_str_begins(lam_file_bytes(file), MAGIC);
}

static bool open_npy(lam_source *source, const lam_file *file, lam_err *err)
{
	lam_cursor c = lam_cursor_on(lam_file_bytes(file));
	lam_cursor_take(&c, MAGIC_SIZE, 1);
	unsigned version = lam_cursor_uint(&c, 2) & 0xff;
	lam_str header = lam_cursor_take(&c, lam_cursor_uint(&c, version == 1 ? 2 : 4), 1);
	if (c.overrun || version < 1 || version > 3 || header.size > MAX_HEADER)
		return lam_fail(
			err,
			"%s: the npy header is truncated, over 64 KiB or of an unknown version",
			source->path);

	lam_grid *grid = lam_arena_alloc(&source->arena, 1, sizeof *grid);
	lam_tensor tensor = { lam_source_stem(source, source->path), .file = file,
			      .private = grid };
	if (!parse_header(lam_arena_format(&source->arena, "%.*s", (int)header.size, header.data),
			  &tensor, grid, err))
		return lam_fail_within(err, "%s", source->path);
	if (!lam_source_add(source, tensor, file->size - c.left, err))
		return false;

	/* A grid of one chunk sorts out the order of axes and bytes. */
	if (source->tensors->data && (grid->order || grid->big_endian)) {
		for (int d = 0; d < tensor.rank; d++)
			grid->chunk[d] = LAM_MAX(tensor.shape[d], 1);
		grid->fetch = fetch;
		grid->private = (void *)c.at;
		source->tensors->data = NULL;
	}
	return true;
}

const lam_format_row lam_npy_format = { "npy", recognizes, open_npy, lam_grid_read };
