/* netcdf.c: steps over a classic header, which is big-endian:
 *
 *	"CDF" version  records  [name length]...  [attribute]...
 *	[name [dimension]... [attribute]... type size offset]...
 *
 * Each list has a tag and a count. A dimension of length 0 is that of the records, which hold a
 * slice of each variable that has it, one after another. */
#include "formats/netcdf.h"

#include "formats/box.h"
#include "formats/cursor.h"

enum { MAX_NAME = 256, MAX_ITEMS = 1 << 16 };

typedef struct {
	lam_cursor c;
	size_t count_size, offset_size;
	size_t *lengths, dimensions;
	size_t end, records_end; /* of the fixed variables, and of the first record */
	size_t record_size, record_variables, slice_size;
} header;

static size_t number(header *h, size_t size)
{
	return __builtin_bswap64(lam_cursor_uint(&h->c, size)) >> (64 - 8 * size);
}

static size_t at_most(header *h, size_t size, size_t limit)
{
	size_t n = number(h, size);
	if (n > limit)
		lam_cursor_fail(&h->c);
	return n > limit ? 0 : n;
}

static void skip(header *h, size_t count, size_t size)
{
	lam_cursor_take(&h->c, -lam_cursor_take(&h->c, count, size).size % 4, 1);
}

static void skip_name(header *h)
{
	skip(h, at_most(h, h->count_size, MAX_NAME), 1);
}

static size_t list(header *h)
{
	number(h, 4);
	return at_most(h, h->count_size, LAM_MIN(h->c.left, MAX_ITEMS));
}

static size_t value_size(header *h)
{
	static const uint8_t sizes[] = { 0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8 };
	size_t size = sizes[at_most(h, 4, sizeof sizes - 1)];
	if (size == 0)
		lam_cursor_fail(&h->c);
	return size;
}

static void skip_attributes(header *h)
{
	for (size_t n = list(h); n > 0 && !h->c.overrun; n--) {
		skip_name(h);
		size_t size = value_size(h);
		skip(h, number(h, h->count_size), size);
	}
}

/* Sizes stop at a bound that no file reaches and no sum of them passes. */
static size_t times(size_t a, size_t b)
{
	return LAM_MIN(lam_volume(2, (size_t[]){ a, b }), (size_t)1 << 46);
}

static void measure_variable(header *h)
{
	size_t size = 1;
	bool in_records = false;
	skip_name(h);
	for (size_t rank = at_most(h, h->count_size, 1024); rank > 0; rank--) {
		size_t id = number(h, h->count_size);
		if (id >= h->dimensions)
			lam_cursor_fail(&h->c);
		else if (h->lengths[id])
			size = times(size, h->lengths[id]);
		else
			in_records = true;
	}
	skip_attributes(h);
	size = times(size, value_size(h));
	number(h, h->count_size);
	size_t end = times(number(h, h->offset_size), 1) + size;
	size_t *furthest = in_records ? &h->records_end : &h->end;
	*furthest = LAM_MAX(*furthest, end);
	if (in_records) {
		h->record_size += lam_round_up(h->slice_size = size, 4);
		h->record_variables++;
	}
}

bool lam_netcdf_check(lam_str bytes, lam_err *err)
{
	header h = { lam_cursor_on(bytes) };
	size_t version = number(&h, 4) & 0xff;
	h.count_size = version == 5 ? 8 : 4;
	h.offset_size = version == 1 ? 4 : 8;
	size_t records = number(&h, h.count_size);
	h.dimensions = list(&h);
	h.lengths = lam_alloc(h.dimensions, sizeof *h.lengths);
	for (size_t i = 0; i < h.dimensions; i++) {
		skip_name(&h);
		h.lengths[i] = at_most(&h, h.count_size, PTRDIFF_MAX);
	}
	skip_attributes(&h);
	for (size_t n = list(&h); n > 0 && !h.c.overrun; n--)
		measure_variable(&h);
	free(h.lengths);
	if (h.c.overrun)
		return lam_fail(err, "its NetCDF header is damaged or cut short");

	/* The records of a lone variable are not padded. */
	size_t stride = h.record_variables == 1 ? h.slice_size : h.record_size;
	size_t end = LAM_MAX(h.end, records ? h.records_end + times(records - 1, stride) : 0);
	return end <= bytes.size ||
	       lam_fail(err, "cut short, perhaps half downloaded: it has %zu of %zu bytes",
			bytes.size, end);
}
