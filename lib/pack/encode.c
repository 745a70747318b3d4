/* encode.c: panels are made a batch at a time. Writing is serial, so the batch before is written
 * meanwhile, by the first thread to come. */
#include "pack/encode.h"

#include <stdatomic.h>

#include "base/panels.h"
#include "base/progress.h"
#include "kernels/compute.h"

enum { BATCH_PER_THREAD = 1 << 20 }; /* bytes */

typedef struct {
	lam_compute compute;
	lam_packed_writer *writer;
	lam_progress progress;
	lam_err *err;

	const lam_pack_step *step;
	lam_matrix matrix;
	size_t first_row, panel_size, panels;
	atomic_size_t next; /* piece of the batch: the write, and then each panel */
	lam_pages making, made;
	size_t made_size;
	bool write_failed;
	atomic_bool unfit;
} encoder;

lam_tensor lam_pack_result(const lam_pack_step *step)
{
	lam_tensor t = *step->from;
	t.type = step->type;
	t.panels |= step->panels;
	if (step->transpose) {
		t.shape[t.rank - 2] = step->from->shape[t.rank - 1];
		t.shape[t.rank - 1] = step->from->shape[t.rank - 2];
	}
	return t;
}

static void rearrange(const lam_matrix *m, size_t first_row, uint8_t *panel, size_t size)
{
	size_t rows = LAM_MIN(m->rows - first_row, (size_t)LAM_PANEL_ROWS), bytes = m->type->bytes;
	uint8_t *gathered = m->layout == LAM_COLUMNS ? lam_resize(NULL, m->cols, bytes) : NULL;
	memset(panel, 0, size);
	for (size_t r = 0; r < rows; r++) {
		const uint8_t *row = lam_matrix_rows(m, first_row + r, 1).data;
		for (size_t col = 0; gathered && col < m->cols; col++)
			memcpy(gathered + col * bytes, row + col * m->stride, bytes);
		lam_panels_put_row(m->type, m->cols, panel, r, gathered ? gathered : row);
	}
	free(gathered);
}

static bool flush(encoder *e)
{
	size_t size = e->made_size;
	e->made_size = 0;
	return !size || lam_packed_write(e->writer, e->made.data, size, e->err);
}

static void make_panel(encoder *e, size_t index)
{
	size_t row = e->first_row + index * LAM_PANEL_ROWS;
	uint8_t *panel = (uint8_t *)e->making.data + index * e->panel_size;
	if (e->step->type == e->matrix.type)
		rearrange(&e->matrix, row, panel, e->panel_size);
	else if (!e->compute.kernels->quantize->panel(&e->matrix, row, e->step->type, panel))
		e->unfit = true;
}

/* The pool would claim pieces in runs, and leave some waiting behind the write. */
static void work(void *context, size_t chunk, int thread)
{
	(void)chunk, (void)thread;
	encoder *e = context;
	for (size_t piece; (piece = e->next++) <= e->panels;)
		if (piece)
			make_panel(e, piece - 1);
		else
			e->write_failed = !flush(e);
}

static bool encode_matrix(encoder *e)
{
	const lam_tensor *from = e->step->from;
	size_t threads = (size_t)lam_pool_size(e->compute.pool), rows = e->matrix.rows;
	e->panel_size = lam_panels_size(e->step->type, 1, e->matrix.cols);
	size_t batch = threads * lam_ceil_div(BATCH_PER_THREAD, e->panel_size) * LAM_PANEL_ROWS;
	for (e->first_row = 0; e->first_row < rows; e->first_row += batch) {
		size_t count = LAM_MIN(rows - e->first_row, batch);
		e->panels = lam_ceil_div(count, LAM_PANEL_ROWS);
		e->next = 0;
		lam_pages_reserve(&e->making, e->panels * e->panel_size);
		lam_pool_run(e->compute.pool, threads, work, e);
		if (e->write_failed)
			return false;
		if (e->unfit)
			return lam_fail(e->err,
					"%s: tensor %s has a NaN or a value too large for %s",
					from->source->path, from->name, e->step->type->name);
		lam_pages spare = e->made;
		e->made = e->making;
		e->making = spare;
		e->made_size = e->panels * e->panel_size;
		lam_progress_add(&e->progress, count * e->matrix.cols);
	}
	return true;
}

static bool encode_tensor(encoder *e)
{
	const lam_tensor *from = e->step->from, to = lam_pack_result(e->step);
	if (to.type == from->type && to.panels == from->panels) {
		lam_progress_add(&e->progress, from->count);
		return flush(e) &&
		       lam_packed_write(e->writer, from->data, lam_tensor_size(from), e->err);
	}
	size_t rows = to.shape[to.rank - 2], cols = to.shape[to.rank - 1];
	size_t size = lam_tensor_size(from), step = size / (to.count / (rows * cols));
	lam_layout layout = from->panels ? LAM_PANELS : e->step->transpose ? LAM_COLUMNS : LAM_ROWS;
	for (size_t at = 0; at < size; at += step) {
		e->matrix = lam_matrix_of(from->type, from->data + at, rows, cols, layout);
		if (!encode_matrix(e))
			return false;
	}
	return true;
}

bool lam_pack_encode(const lam_pack_step *steps, size_t count, lam_packed_writer *writer,
		     const char *path, int threads, lam_err *err)
{
	uint64_t total = 0;
	for (size_t i = 0; i < count; i++)
		total += steps[i].from->count;
	encoder e = { .writer = writer, .progress = lam_progress_start(path, total), .err = err };
	bool ok = lam_compute_start(&e.compute, threads, false, err);
	for (e.step = steps; ok && e.step < steps + count; e.step++)
		ok = encode_tensor(&e);
	ok = ok && flush(&e);
	lam_progress_end(&e.progress);
	lam_compute_stop(&e.compute);
	lam_pages_free(&e.making);
	lam_pages_free(&e.made);
	return ok;
}
