/* matmul.c: the backward pass of a product is two more products, on the same kernels.
 *
 * Both go slab by slab, so that scratch space stays small and a vocabulary's worth of gradients
 * need not pass through the cache for every strip. The slabs depend on the shape alone, and so the
 * bits depend neither on threads nor on how the weights are stored. */
#include <string.h>

#include "model/primitives.h"

enum { SLAB = 1024, ROWS_AT_ONCE = 16 };

lam_matrix lam_matrix_transposed(const lam_matrix *m)
{
	return (lam_matrix){
		m->type,  m->data, m->cols, m->rows, m->layout == LAM_ROWS ? LAM_COLUMNS : LAM_ROWS,
		m->stride
	};
}

static lam_matrix floats(const float *data, size_t rows, size_t cols, lam_layout layout)
{
	return lam_matrix_of(&lam_types[LAM_F32], data, rows, cols, layout);
}

/* A matrix on its way into rows of floats: decoded, or else added to them. */
typedef struct {
	const lam_kernels *kernels;
	lam_matrix from;
	float *to;
	bool adds;
} transfer;

static void transfer_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const transfer *t = context;
	const lam_matrix *m = &t->from;
	size_t first = chunk * ROWS_AT_ONCE, end = LAM_MIN(first + ROWS_AT_ONCE, m->rows);
	if (m->layout == LAM_COLUMNS) { /* only ever our own floats */
		for (size_t col = 0; col < m->cols; col++)
			for (size_t row = first; row < end; row++)
				t->to[row * m->cols + col] =
					((const float *)(m->data + col * m->stride))[row];
		return;
	}
	for (size_t row = first; row < end; row++)
		if (t->adds)
			lam_cmul_backward(t->kernels, 1, (const float *)(m->data + row * m->stride),
					  t->to + row * m->cols, m->cols);
		else
			lam_matrix_read(m, row, t->to + row * m->cols);
}

static void carry(lam_compute *c, lam_matrix from, float *to, bool adds)
{
	lam_pool_run(c->pool, lam_ceil_div(from.rows, ROWS_AT_ONCE), transfer_chunk,
		     &(transfer){ c->kernels, from, to, adds });
}

/* sums[i] += w x[i], for each row of x. `room` takes a copy of x and one of the sums. */
static void add_product(lam_compute *c, const lam_matrix *w, lam_matrix x, float *sums, float *room)
{
	lam_product product = { w, .tokens = x.rows, .x = (const float *)x.data,
				.y = room + x.rows * x.cols };
	if (x.layout == LAM_COLUMNS || x.stride != x.cols * sizeof(float)) {
		carry(c, x, room, false);
		product.x = room;
	}
	lam_multiply(c, &product, 1);
	carry(c, floats(product.y, x.rows, w->rows, LAM_ROWS), sums, true);
}

static void add_input_gradient(lam_compute *c, const lam_matrix *w, size_t tokens, const float *dy,
			       float *dx)
{
	bool coded = w->type->block > 1 || w->layout == LAM_PANELS;
	size_t most = LAM_MIN(w->rows, (size_t)SLAB), decoded = coded ? most * w->cols : 0;
	float *room =
		lam_pages_reserve(&c->spare, (decoded + tokens * (most + w->cols)) * sizeof *room);
	for (size_t row = 0; row < w->rows; row += SLAB) {
		lam_matrix slab = lam_matrix_rows(w, row, LAM_MIN(w->rows - row, most));
		if (coded) {
			carry(c, slab, room, false);
			slab = floats(room, slab.rows, slab.cols, LAM_ROWS);
		}
		lam_matrix back = lam_matrix_transposed(&slab);
		lam_matrix part = floats(dy + row, tokens, w->rows, LAM_ROWS);
		part.cols = slab.rows;
		add_product(c, &back, part, dx, room + decoded);
	}
}

/* sums[i][j] += the sum over tokens of a[i] b[j], where a column of each is a token. */
static void add_outer(lam_compute *c, const lam_matrix *a, const lam_matrix *b, float *sums)
{
	size_t most = LAM_MIN(a->rows, (size_t)SLAB);
	float *room = lam_pages_reserve(&c->spare, most * (a->cols + b->rows) * sizeof *room);
	for (size_t row = 0; row < a->rows; row += SLAB)
		add_product(c, b, lam_matrix_rows(a, row, LAM_MIN(a->rows - row, most)),
			    sums + row * b->rows, room);
}

void lam_matmul_backward(lam_compute *compute, const lam_matrix *w, size_t tokens, const float *x,
			 const float *dy, float *dx, float *dw)
{
	lam_matrix outputs = floats(dy, w->rows, tokens, LAM_COLUMNS);
	lam_matrix inputs = floats(x, w->cols, tokens, LAM_COLUMNS);
	if (dx)
		add_input_gradient(compute, w, tokens, dy, dx);
	if (dw && w->layout == LAM_COLUMNS)
		add_outer(compute, &inputs, &outputs, dw);
	else if (dw)
		add_outer(compute, &outputs, &inputs, dw);
}
