/* multiply.c: products, in two phases: round the activations, then multiply strip by strip.
 *
 * In both, chunks are numbered by tokens first. Each thread starts on its own run of chunks, so
 * from op to op it keeps the same tokens, and their rows stay in its cache. */
#include <string.h>

#include "base/panels.h"
#include "kernels/compute.h"

enum {
	MAX_TOKENS = 528,    /* in one chunk: their activations and sums then stay in the cache */
	OWN_TOKENS = 96,     /* enough to be worth unpacking the weights once more */
	FEW_TOKENS = 16,     /* not worth splitting further */
	PREPARED_TOKENS = 8, /* in one chunk of the first phase */
	CHUNKS_A_THREAD = 4, /* below this, tokens are split further */
	AT_ONCE = 64,	     /* products */
	LONG_ROW = 1200,     /* bytes: reading across 16 of these overruns the first-level cache */
};

/* One matrix and the activations that it reads. */
typedef struct {
	const lam_matrix *matrix;
	const lam_product_kernel *kernel;
	size_t span_bytes;
	size_t offset; /* of the prepared activations in the shared space: [spans][tokens] */
	size_t turned; /* if not 0, the offset of their turned copy */
	bool borrowed; /* an earlier operand prepares them */
} operand;

typedef struct {
	const lam_product *product;
	operand operands[2]; /* the gate comes first */
	size_t operand_count;
	size_t first_strip; /* counting through the plan's tasks */
} task;

typedef struct {
	lam_compute *compute;
	task tasks[AT_ONCE];
	size_t count, strips, shared_size, private_size;
	size_t slices, blocks; /* the parts that each task's tokens are cut into, in either phase */
} plan;

/* See lam_turned_pitch. */
static void turn(const operand *o, uint8_t *shared)
{
	size_t spans = o->matrix->cols / LAM_SPAN, pitch = lam_turned_pitch(o->matrix->cols);
	for (size_t i = 0; i < spans + 15; i++) {
		const uint8_t *from = shared + o->offset + i % spans * o->span_bytes;
		for (size_t byte = 0; byte < o->span_bytes; byte += 4)
			memcpy(shared + o->turned + byte * pitch + 4 * i, from + byte, 4);
	}
}

static void prepare_chunk(void *context, size_t slice, int thread)
{
	(void)thread;
	const plan *p = context;
	for (const task *t = p->tasks; t < p->tasks + p->count; t++) {
		const lam_product *product = t->product;
		size_t tokens = product->tokens, cols = product->matrix->cols;
		for (const operand *o = t->operands; o < t->operands + t->operand_count; o++) {
			uint8_t *spans = (uint8_t *)p->compute->shared.data + o->offset;
			size_t end = o->borrowed ? 0 : tokens * (slice + 1) / p->slices;
			for (size_t i = tokens * slice / p->slices; i < end; i++)
				o->kernel->prepare(
					product->x +
						(product->picks ? product->picks[i] : i) * cols,
					cols, spans + i * o->span_bytes, tokens * o->span_bytes);
			if (o->turned && end > tokens * slice / p->slices)
				turn(o, p->compute->shared.data);
		}
	}
}

/* The task that a strip belongs to, and its first row there. */
static const task *task_of(const plan *p, size_t strip, size_t *row)
{
	const task *t = p->tasks + p->count - 1;
	while (t->first_strip > strip)
		t--;
	*row = (strip - t->first_strip) * p->compute->kernels->product->strip_rows;
	return t;
}

static size_t block_start(const plan *p, size_t tokens, size_t block)
{
	size_t unit = p->compute->kernels->product->tile_tokens;
	unit = tokens >= p->blocks * unit ? unit : 1;
	return block == p->blocks ? tokens : (tokens * block / p->blocks + unit / 2) / unit * unit;
}

static void multiply_chunk(void *context, size_t chunk, int thread)
{
	const plan *p = context;
	size_t row, next_row, block = chunk / p->strips;
	const task *t = task_of(p, chunk % p->strips, &row);
	const task *next = task_of(p, (chunk + 1) % p->strips, &next_row);
	const lam_product *product = t->product;
	size_t first = block_start(p, product->tokens, block);
	lam_strip strip = {
		.row = row,
		.tokens = block_start(p, product->tokens, block + 1) - first,
		.sums = (float *)((char *)p->compute->private.data + thread * p->private_size),
		.spare_adders = p->compute->kernels->spare_adders,
		.activation = product->activation,
	};
	for (size_t i = 0; strip.tokens && i < t->operand_count; i++) {
		const operand *o = &t->operands[i];
		strip.matrix = o->matrix;
		strip.x = (uint8_t *)p->compute->shared.data + o->offset + first * o->span_bytes;
		strip.x_stride = product->tokens * o->span_bytes;
		strip.turned =
			o->turned ? (uint32_t *)p->compute->shared.data + o->turned / 4 : NULL;
		if (i + 1 < t->operand_count) {
			strip.ahead = lam_matrix_rows(product->matrix, row, 1).data;
		} else {
			strip.ahead = lam_matrix_rows(next->operands[0].matrix, next_row, 1).data;
			strip.y = product->y + first * o->matrix->rows;
			strip.y_stride = o->matrix->rows;
			strip.bias = product->bias;
		}
		(strip.tokens == 1 ? o->kernel->one_token : o->kernel->many_tokens)(&strip);
		strip.gate = strip.sums;
		strip.sums += strip.tokens * p->compute->kernels->product->strip_rows;
	}
}

static bool same_input(const lam_product *a, const lam_product *b)
{
	return a->x == b->x && a->picks == b->picks && a->tokens == b->tokens &&
	       a->matrix->cols == b->matrix->cols;
}

static bool wants_turning(const lam_matrix *m)
{
	return m->layout == LAM_ROWS && m->stride >= LONG_ROW && m->cols % LAM_SPAN == 0 &&
	       m->stride == lam_type_size(m->type, m->cols);
}

/* Returns the offset of `size` new bytes in the shared space. */
static size_t take_shared(plan *p, size_t size)
{
	size_t offset = p->shared_size;
	p->shared_size += lam_round_up(size, 64);
	return offset;
}

static void add_operand(plan *p, task *t, const lam_matrix *matrix)
{
	const lam_product_kernels *kernels = p->compute->kernels->product;
	lam_type_id type = lam_type_id_of(matrix->type);
	bool quantized = matrix->type->kind == LAM_BLOCKS;
	if (type >= LAM_GGML_TYPES || !kernels->of[type].prepare || matrix->layout == LAM_COLUMNS ||
	    (quantized && p->compute->exact))
		type = LAM_F32, quantized = false;
	operand *o = &t->operands[t->operand_count++];
	*o = (operand){ matrix, &kernels->of[type],
			quantized ? kernels->rounded_span : LAM_SPAN * sizeof(float) };
	bool turned = quantized && t->product->tokens == 1 && wants_turning(matrix);

	for (const task *earlier = p->tasks; earlier <= t; earlier++)
		for (const operand *e = earlier->operands;
		     e < earlier->operands + earlier->operand_count; e++)
			if (e != o && e->kernel == o->kernel && (e->turned != 0) == turned &&
			    same_input(earlier->product, t->product)) {
				o->offset = e->offset, o->turned = e->turned, o->borrowed = true;
				return;
			}
	o->offset = take_shared(p, lam_ceil_div(matrix->cols, LAM_SPAN) * t->product->tokens *
					   o->span_bytes);
	if (turned)
		o->turned = take_shared(p, lam_turned_pitch(matrix->cols) * o->span_bytes);
}

static void cut(plan *p)
{
	size_t least = SIZE_MAX, most = 0, all = 0,
	       threads = (size_t)lam_pool_size(p->compute->pool);
	for (const task *t = p->tasks; t < p->tasks + p->count; t++) {
		least = LAM_MIN(least, t->product->tokens);
		most = LAM_MAX(most, t->product->tokens);
		all += t->operands[0].borrowed ? 0 : t->product->tokens;
	}
	size_t needed =
		LAM_MIN(lam_ceil_div(CHUNKS_A_THREAD * threads, p->strips), most / FEW_TOKENS);
	size_t worthwhile = LAM_MIN(threads, least / OWN_TOKENS);
	p->blocks = LAM_MAX(LAM_MAX(needed, worthwhile), lam_ceil_div(most, MAX_TOKENS));
	/* A little is less work than it takes threads to meet. */
	p->slices =
		p->shared_size > 32 << 10 ? LAM_MIN(most, lam_ceil_div(all, PREPARED_TOKENS)) : 1;
}

static void carry_out(plan *p)
{
	lam_compute *c = p->compute;
	cut(p);
	p->private_size =
		c->kernels->product->strip_rows * (MAX_TOKENS + 2 * FEW_TOKENS) * 2 * sizeof(float);
	lam_pages_reserve(&c->shared, p->shared_size);
	lam_pages_reserve(&c->private, (size_t)lam_pool_size(c->pool) * p->private_size);
	lam_pool_run(c->pool, p->slices, prepare_chunk, p);
	lam_pool_run(c->pool, p->blocks * p->strips, multiply_chunk, p);
}

void lam_multiply(lam_compute *compute, const lam_product *products, size_t count)
{
	for (const lam_product *product = products, *end = products + count; product < end;) {
		plan p;
		p.compute = compute;
		p.count = p.strips = p.shared_size = 0;
		for (; product < end && p.count < AT_ONCE; product++) {
			if (!product->tokens)
				continue;
			task *t = &p.tasks[p.count++];
			*t = (task){ product, .first_strip = p.strips };
			p.strips += lam_ceil_div(product->matrix->rows,
						 compute->kernels->product->strip_rows);
			if (product->gate)
				add_operand(&p, t, product->gate);
			add_operand(&p, t, product->matrix);
		}
		if (p.count)
			carry_out(&p);
	}
}
