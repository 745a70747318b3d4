/* view.c: the walk. Slices are parsed in slice.c. */
#include "formats/view.h"

#include "formats/grid.h"

enum {
	SLAB = 1 << 19,		/* values that are copied at a time */
	WORTH_A_SLAB = 1 << 14, /* a run in place that is shorter joins others in a copy */
	MAX_IN_PLACE = 1 << 24,
	SPAN = 1 << 13, /* values that are read at a time to pick every nth */
};

lam_view lam_view_of(const lam_tensor *tensor)
{
	const lam_type *type =
		tensor->type->kind == LAM_BLOCKS ? &lam_types[LAM_F32] : tensor->type;
	lam_view view = { { tensor->name, type, tensor->rank, .count = tensor->count }, tensor };
	lam_strided dense = lam_dense(NULL, tensor->rank, tensor->shape, NULL);
	for (int d = 0; d < tensor->rank; d++) {
		view.as.shape[d] = tensor->shape[d];
		view.stride[d] = (ptrdiff_t)dense.stride[d];
	}
	return view;
}

/* The same values on as few axes as can be, but one at least, so that runs are long. */
static lam_view merged(const lam_view *view)
{
	lam_view m = *view;
	int last = 0;
	m.as.shape[0] = 1;
	m.stride[0] = 1;
	for (int d = 0; d < view->as.rank; d++) {
		size_t extent = view->as.shape[d];
		if (extent == 1)
			continue;
		if (m.as.shape[last] > 1 && m.stride[last] != view->stride[d] * (ptrdiff_t)extent)
			m.as.shape[++last] = 1;
		m.as.shape[last] *= extent;
		m.stride[last] = view->stride[d];
	}
	m.as.rank = last + 1;
	return m;
}

static size_t index_in_tensor(const lam_view *view, size_t index)
{
	size_t at[LAM_MAX_RANK], found = view->first;
	lam_unravel(view->as.rank, view->as.shape, index, at);
	for (int d = 0; d < view->as.rank; d++)
		found += at[d] * (size_t)view->stride[d];
	return found;
}

/* In place, so from the last. */
static void widen_integers(uint8_t *values, size_t count, const lam_type *from, const lam_type *to)
{
	for (size_t i = count; i-- > 0;) {
		uint8_t *wide =
			memmove(values + i * to->bytes, values + i * from->bytes, from->bytes);
		bool negative = from->kind == LAM_SIGNED && wide[from->bytes - 1] >= 0x80;
		memset(wide + from->bytes, negative ? 0xff : 0, to->bytes - from->bytes);
	}
}

static bool read_run(const lam_view *view, size_t first, size_t count, void *out, lam_err *err)
{
	const lam_type *from = view->of->type, *to = view->as.type;
	if (to != from && to->kind == LAM_FLOAT)
		return lam_tensor_read_f32(view->of, first, count, out, err);
	if (!lam_tensor_read(view->of, first, count, out, err))
		return false;
	if (to != from)
		widen_integers(out, count, from, to);
	return true;
}

static bool read_spaced(const lam_view *view, size_t first, ptrdiff_t step, size_t count,
			uint8_t *out, lam_err *err)
{
	if (step == 1)
		return read_run(view, first, count, out, err);
	uint64_t span[SPAN];
	size_t size = view->as.type->bytes, gap = (size_t)labs(step);
	for (size_t done = 0, n; done < count; done += n) {
		n = LAM_MIN(count - done, gap > 32 ? 1 : SPAN / gap);
		size_t low = first + (done + (step < 0 ? n - 1 : 0)) * (size_t)step;
		if (!read_run(view, low, (n - 1) * gap + 1, span, err))
			return false;
		for (size_t i = 0; i < n; i++)
			memcpy(out + (done + i) * size,
			       (uint8_t *)span + (step < 0 ? n - 1 - i : i) * gap * size, size);
	}
	return true;
}

/* Finds the slab that starts at the view's value `at`: in place, or else copied to `buffer`. */
static bool next_slab(const lam_view *view, size_t at, uint8_t *buffer, const void **values,
		      size_t *count, lam_err *err)
{
	size_t run = LAM_MAX(view->as.shape[view->as.rank - 1], 1);
	ptrdiff_t step = view->stride[view->as.rank - 1];
	if (step == 1 && view->as.type == view->of->type) {
		if (!lam_tensor_peek(view->of, index_in_tensor(view, at), values, count, err))
			return false;
		*count = LAM_MIN(*count, LAM_MIN(run - at % run, MAX_IN_PLACE));
		if (*count >= WORTH_A_SLAB)
			return true;
	}
	*values = buffer;
	*count = LAM_MIN(view->as.count - at, SLAB);
	for (size_t done = 0, n; done < *count; done += n) {
		n = LAM_MIN(*count - done, run - (at + done) % run);
		if (!read_spaced(view, index_in_tensor(view, at + done), step, n,
				 buffer + done * view->as.type->bytes, err))
			return false;
	}
	return true;
}

bool lam_view_walk(const lam_view *view, lam_slab_visit *visit, void *context, lam_err *err)
{
	if (!lam_tensor_may_read(view->of, view->as.count, err))
		return false;
	lam_view plain = merged(view);
	uint8_t *buffer = lam_resize(NULL, LAM_MIN(view->as.count, SLAB), view->as.type->bytes);
	bool ok = true;
	for (size_t at = 0, count = 0; ok && at < view->as.count; at += count) {
		const void *values;
		ok = next_slab(&plain, at, buffer, &values, &count, err) &&
		     visit(context, values, count, err);
		lam_progress_add(view->progress, count);
	}
	free(buffer);
	return ok;
}

typedef struct {
	int fd;
	const char *name;
	size_t value_size;
} destination;

static bool write_slab(void *context, const void *values, size_t count, lam_err *err)
{
	const destination *to = context;
	return lam_write(to->fd, to->name, values, count * to->value_size, err);
}

bool lam_view_write(const lam_view *view, int fd, const char *name, lam_err *err)
{
	return lam_view_walk(view, write_slab, &(destination){ fd, name, view->as.type->bytes },
			     err);
}
