/* multiply.c: products, in two phases: round the activations, then multiply strip by strip. */
#include "base/panels.h"
#include "kernels/compute.h"

enum {
	MAX_TOKENS = 528,    /* in one chunk: their activations and sums then stay in the cache */
	TOKEN_UNIT = 12,     /* a multiple of every tile's height */
	PREPARED_TOKENS = 8, /* in one chunk of the first phase */
	CHUNKS_A_THREAD = 4, /* below this, tokens are split further */
	AT_ONCE = 64,	     /* products */
};

/* One matrix and the activations that it reads. */
typedef struct {
	const lam_matrix *matrix;
	const lam_product_kernel *kernel;
	size_t span_bytes;
	size_t offset; /* of the prepared activations in the shared space: [spans][tokens] */
	bool borrowed; /* an earlier operand prepares them */
} operand;

typedef struct {
	const lam_product *product;
	operand operands[2];		     /* the gate comes first */
	size_t operand_count, strips, block; /* block: the tokens in a chunk */
	size_t ends[2];			     /* in each phase, the first chunk past this product */
} task;

typedef struct {
	lam_compute *compute;
	task tasks[AT_ONCE];
	size_t count, shared_size, private_size;
} plan;

enum { PREPARING, MULTIPLYING };

/* Returns the task that a chunk belongs to, and makes the chunk's number relative to it. */
static const task *task_of(const plan *p, int phase, size_t *chunk)
{
	const task *t = p->tasks;
	while (*chunk >= t->ends[phase])
		t++;
	*chunk -= t == p->tasks ? 0 : t[-1].ends[phase];
	return t;
}

static void prepare_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const plan *p = context;
	const task *t = task_of(p, PREPARING, &chunk);
	const lam_product *product = t->product;
	size_t first = chunk * PREPARED_TOKENS, cols = product->matrix->cols;
	for (const operand *o = t->operands; o < t->operands + t->operand_count; o++) {
		uint8_t *spans = (uint8_t *)p->compute->shared.data + o->offset;
		for (size_t i = first;
		     !o->borrowed && i < LAM_MIN(first + PREPARED_TOKENS, product->tokens); i++)
			o->kernel->prepare(
				product->x + (product->picks ? product->picks[i] : i) * cols, cols,
				spans + i * o->span_bytes, product->tokens * o->span_bytes);
	}
}

/* Where the weights of a chunk begin. */
static const uint8_t *weights_of(const plan *p, size_t chunk)
{
	const task *t = task_of(p, MULTIPLYING, &chunk);
	size_t row = chunk % t->strips * p->compute->kernels->product->strip_rows;
	return lam_matrix_rows(t->operands[0].matrix, row, 1).data;
}

static void multiply_chunk(void *context, size_t chunk, int thread)
{
	const plan *p = context;
	size_t strip_rows = p->compute->kernels->product->strip_rows;
	size_t next = LAM_MIN(chunk + 1, p->tasks[p->count - 1].ends[MULTIPLYING] - 1);
	const task *t = task_of(p, MULTIPLYING, &chunk);
	const lam_product *product = t->product;
	size_t first = chunk / t->strips * t->block;
	lam_strip strip = {
		.row = chunk % t->strips * strip_rows,
		.tokens = LAM_MIN(t->block, product->tokens - first),
		.sums = (float *)((char *)p->compute->private.data + thread * p->private_size),
		.activation = product->activation,
	};
	for (size_t i = 0; i < t->operand_count; i++) {
		const operand *o = &t->operands[i];
		strip.matrix = o->matrix;
		strip.x = (uint8_t *)p->compute->shared.data + o->offset + first * o->span_bytes;
		strip.x_stride = product->tokens * o->span_bytes;
		if (i + 1 < t->operand_count) {
			strip.ahead = lam_matrix_rows(product->matrix, strip.row, 1).data;
		} else {
			strip.ahead = weights_of(p, next);
			strip.y = product->y + first * o->matrix->rows;
			strip.y_stride = o->matrix->rows;
			strip.bias = product->bias;
		}
		(strip.tokens == 1 ? o->kernel->one_token : o->kernel->many_tokens)(&strip);
		strip.gate = strip.sums;
		strip.sums += strip.tokens * strip_rows;
	}
}

static bool same_input(const lam_product *a, const lam_product *b)
{
	return a->x == b->x && a->picks == b->picks && a->tokens == b->tokens &&
	       a->matrix->cols == b->matrix->cols;
}

static void add_operand(plan *p, task *t, const lam_matrix *matrix)
{
	const lam_product_kernels *kernels = p->compute->kernels->product;
	lam_type_id type = lam_type_id_of(matrix->type);
	bool quantized = matrix->type->kind == LAM_BLOCKS;
	if (type >= LAM_GGML_TYPES || !kernels->of[type].prepare || matrix->layout == LAM_COLUMNS ||
	    (quantized && p->compute->exact))
		type = LAM_F32, quantized = false;
	operand o = { matrix, &kernels->of[type],
		      quantized ? kernels->rounded_span : LAM_SPAN * sizeof(float),
		      p->shared_size };

	for (const task *earlier = p->tasks; earlier <= t; earlier++)
		for (size_t i = 0; i < earlier->operand_count; i++)
			if (earlier->operands[i].kernel == o.kernel &&
			    same_input(earlier->product, t->product))
				o.offset = earlier->operands[i].offset, o.borrowed = true;
	if (!o.borrowed)
		p->shared_size +=
			lam_ceil_div(matrix->cols, LAM_SPAN) * t->product->tokens * o.span_bytes;
	t->operands[t->operand_count++] = o;
}

/* Cuts the tokens into equal blocks, and numbers the chunks. */
static void cut(plan *p)
{
	size_t strips = 0, ends[2] = { 0 };
	for (const task *t = p->tasks; t < p->tasks + p->count; t++)
		strips += t->strips;
	size_t wanted =
		lam_ceil_div(CHUNKS_A_THREAD * (size_t)lam_pool_size(p->compute->pool), strips);
	for (task *t = p->tasks; t < p->tasks + p->count; t++) {
		size_t tokens = t->product->tokens;
		size_t blocks = LAM_MAX(wanted, lam_ceil_div(tokens, MAX_TOKENS));
		t->block = lam_round_up(lam_ceil_div(tokens, blocks), TOKEN_UNIT);
		if (!t->operands[0].borrowed || !t->operands[t->operand_count - 1].borrowed)
			ends[PREPARING] += lam_ceil_div(tokens, PREPARED_TOKENS);
		ends[MULTIPLYING] += t->strips * lam_ceil_div(tokens, t->block);
		t->ends[PREPARING] = ends[PREPARING];
		t->ends[MULTIPLYING] = ends[MULTIPLYING];
	}
}

static void carry_out(plan *p)
{
	lam_compute *c = p->compute;
	cut(p);
	p->private_size = c->kernels->product->strip_rows * MAX_TOKENS * 2 * sizeof(float);
	lam_pages_reserve(&c->shared, p->shared_size);
	lam_pages_reserve(&c->private, (size_t)lam_pool_size(c->pool) * p->private_size);

	const size_t *chunks = p->tasks[p->count - 1].ends;
	if (p->shared_size > 32 << 10)
		lam_pool_run(c->pool, chunks[PREPARING], prepare_chunk, p);
	else /* less work than it takes to meet */
		for (size_t chunk = 0; chunk < chunks[PREPARING]; chunk++)
			prepare_chunk(p, chunk, 0);
	lam_pool_run(c->pool, chunks[MULTIPLYING], multiply_chunk, p);
}

void lam_multiply(lam_compute *compute, const lam_product *products, size_t count)
{
	for (const lam_product *product = products, *end = products + count; product < end;) {
		plan p;
		p.compute = compute;
		p.count = p.shared_size = 0;
		for (; product < end && p.count < AT_ONCE; product++) {
			if (!product->tokens)
				continue;
			task *t = &p.tasks[p.count++];
			*t = (task){ product, .strips = lam_ceil_div(
						      product->matrix->rows,
						      compute->kernels->product->strip_rows) };
			if (product->gate)
				add_operand(&p, t, product->gate);
			add_operand(&p, t, product->matrix);
		}
		if (p.count)
			carry_out(&p);
	}
}
