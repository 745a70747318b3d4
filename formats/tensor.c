/* tensor.c: the values of a source's tensors, wherever and in whichever order they lie. */
#include <assert.h>
#include <xxhash.h>

#include "base/panels.h"
#include "formats/source.h"

enum { SLAB = 1 << 18, SAMPLES = 24, SAMPLE = 256 }; /* SLAB and SAMPLE count values */

/* Far above any real tensor, and low enough that no size in bytes can wrap. */
#define MAX_VALUES ((size_t)1 << 52)

bool lam_tensor_measure(lam_tensor *tensor, lam_err *err)
{
	if (tensor->rank < (tensor->panels ? 2 : 0) || tensor->rank > LAM_MAX_RANK)
		return lam_fail(err, "cannot have %d axes", tensor->rank);
	size_t bound = 1; /* the product of all but the zeros */
	tensor->count = 1;
	for (int axis = 0; axis < tensor->rank; axis++) {
		if (tensor->shape[axis] > MAX_VALUES / bound)
			return lam_fail(err, "has more than 2^52 values");
		bound *= LAM_MAX(tensor->shape[axis], 1);
		tensor->count *= tensor->shape[axis];
	}
	size_t width = tensor->rank ? tensor->shape[tensor->rank - 1] : 1;
	if (width % tensor->type->block)
		return lam_fail(err, "rows of %zu values are no whole number of %s blocks", width,
				tensor->type->name);
	return true;
}

lam_shape_words lam_shape_text_of(const size_t *shape, int rank)
{
	lam_shape_words out = { "[" };
	char *at = out.text + 1;
	for (int i = 0; i < rank; i++)
		at += sprintf(at, "%s%zu", i ? ", " : "", shape[i]);
	*at = ']';
	return out;
}

size_t lam_tensor_size(const lam_tensor *t)
{
	if (!t->panels || !t->count)
		return lam_type_size(t->type, t->count);
	size_t rows = t->shape[t->rank - 2], cols = t->shape[t->rank - 1];
	return t->count / (rows * cols) * lam_panels_size(t->type, rows, cols);
}

static void read_panels(const lam_tensor *t, size_t first, size_t count, uint8_t *out)
{
	size_t rows = t->shape[t->rank - 2], cols = t->shape[t->rank - 1];
	size_t matrix_size = lam_panels_size(t->type, rows, cols);
	uint8_t *whole = lam_resize(NULL, lam_type_size(t->type, cols), 1);
	for (size_t row = first / cols, col = first % cols; count; row++, col = 0) {
		size_t n = LAM_MIN(count, cols - col), size = lam_type_size(t->type, n);
		lam_panels_get_row(t->type, cols, t->data + row / rows * matrix_size, row % rows,
				   n == cols ? out : whole);
		if (n < cols)
			memcpy(out, whole + lam_type_size(t->type, col), size);
		out += size;
		count -= n;
	}
	free(whole);
}

bool lam_tensor_read(const lam_tensor *t, size_t first, size_t count, void *out, lam_err *err)
{
	assert(first <= t->count && count <= t->count - first);
	if (count == 0)
		return true;
	if (!t->data && !t->source->format->read)
		return lam_fail(err, "%s: tensor %s is cut short", t->source->path, t->name);
	if (!t->data)
		return t->source->format->read(t, first, count, out, err);
	if (t->panels)
		read_panels(t, first, count, out);
	else
		memcpy(out, t->data + lam_type_size(t->type, first), lam_type_size(t->type, count));
	return true;
}

static bool decode_blocks(const lam_tensor *t, size_t first, size_t count, float *out, lam_err *err)
{
	const lam_type *type = t->type;
	if (t->data && !t->panels) {
		type->decode(t->data + lam_type_size(type, first), count / type->block, out);
		return true;
	}
	if (type == &lam_types[LAM_F32])
		return lam_tensor_read(t, first, count, out, err);
	void *raw = lam_resize(NULL, lam_type_size(type, LAM_MIN(count, (size_t)SLAB)), 1);
	bool ok = true;
	for (size_t at = 0; ok && at < count; at += SLAB) {
		size_t n = LAM_MIN(count - at, (size_t)SLAB);
		ok = lam_tensor_read(t, first + at, n, raw, err);
		if (ok)
			type->decode(raw, n / type->block, out + at);
	}
	free(raw);
	return ok;
}

bool lam_tensor_read_f32(const lam_tensor *t, size_t first, size_t count, float *out, lam_err *err)
{
	assert(first <= t->count && count <= t->count - first);
	if (!t->type->decode)
		return lam_fail(err, "%s: tensor %s: Lamina cannot decode the type %s",
				t->source->path, t->name, t->type->name);
	size_t block = t->type->block;
	for (size_t n; count; first += n, count -= n, out += n) {
		size_t skip = first % block;
		bool partial = skip || count < block;
		float one[LAM_SPAN]; /* no block is larger */
		n = partial ? LAM_MIN(count, block - skip) : count - count % block;
		if (!decode_blocks(t, first - skip, partial ? block : n, partial ? one : out, err))
			return false;
		if (partial)
			memcpy(out, one + skip, n * sizeof *out);
	}
	return true;
}

static uint64_t mix_sample(const lam_tensor *t, uint64_t id)
{
	double sample[SAMPLE]; /* no value is larger */
	size_t first = t->count / 2 / SAMPLE * SAMPLE;
	size_t count = LAM_MIN(t->count - first, (size_t)SAMPLE);
	lam_err ignored;
	if (!lam_tensor_read(t, first, count, sample, &ignored))
		return id;
	if (t->data) /* or a few bytes of each would count as megabytes against a bound on memory */
		lam_file_forget(t->file, t->data, lam_tensor_size(t));
	return XXH3_64bits_withSeed(sample, lam_type_size(t->type, count), id);
}

uint64_t lam_source_id(const lam_source *source)
{
	if (source->id)
		return source->id;
	uint64_t id = 0;
	for (size_t i = 0; i < source->count; i++) {
		const lam_tensor *t = source->by_name[i];
		id = XXH3_64bits_withSeed(t->name, strlen(t->name), id + lam_type_id_of(t->type));
		id = XXH3_64bits_withSeed(t->shape, (size_t)t->rank * sizeof *t->shape, id);
	}
	/* A prime stride meets every kind of tensor, however many there are in a layer. */
	for (size_t i = 0; i < LAM_MIN(source->count, (size_t)SAMPLES); i++)
		id = mix_sample(source->by_name[i * 1000003 % source->count], id);
	return id;
}
