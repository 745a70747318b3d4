/* attention_backward.c: back through matmul, softmax, cmul and matmul_nt, head by head.
 *
 * The scores are worked out again, for a block of queries at a time, so memory grows only with the
 * number of tokens. A thread takes a whole head, and the heads that share keys are
 * added in order. */
#include "model/ops.h"
#include "model/primitives.h"

enum { BLOCK = 64 };

typedef struct {
	lam_compute alone;
	lam_pages room;
} worker;

typedef struct {
	const lam_settings *s;
	const lam_call *call;
	const lam_gradients *g;
	worker *workers;
	float *shares; /* of the keys' and values' gradients: [heads][2][tokens][head_size] */
} job;

static size_t first_seen(const lam_settings *s, size_t position)
{
	return s->window && position >= s->window ? position + 1 - s->window : 0;
}

static float *share_of(const job *j, size_t head, int input, size_t token)
{
	return j->shares +
	       ((2 * head + (size_t)input - 1) * j->call->tokens + token) * j->s->head_size;
}

/* A query head's keys (input 1) or values (2), with a row for each position. */
static lam_matrix stored(const job *j, size_t head, int input, size_t first, size_t count)
{
	const lam_settings *s = j->s;
	const float *start = j->call->in[input] + first * s->key_width +
			     head / (s->heads / s->kv_heads) * s->head_size;
	return (lam_matrix){
		&lam_types[LAM_F32],	     (const uint8_t *)start, count, s->head_size, LAM_ROWS,
		s->key_width * sizeof(float)
	};
}

static void block_backward(const job *j, worker *w, size_t head, size_t start, size_t count)
{
	const lam_settings *s = j->s;
	const lam_kernels *k = w->alone.kernels;
	size_t dim = s->head_size, first = first_seen(s, start), seen = start + count - first;
	size_t at = start * s->query_width + head * dim, size = 3 * count * (dim + seen);
	float *q = memset(lam_pages_reserve(&w->room, size * sizeof *q), 0, size * sizeof *q);
	float *dy = q + count * dim, *dq = dy + count * dim, *weights = dq + count * dim;
	float *dweights = weights + count * seen, *dscores = dweights + count * seen;
	lam_matrix keys = stored(j, head, 1, first, seen), values = stored(j, head, 2, first, seen);
	values = lam_matrix_transposed(&values);

	for (size_t t = 0; t < count; t++) {
		k->row->add(NULL, j->call->in[0] + at + t * s->query_width, s->attention_scale,
			    q + t * dim, dim);
		memcpy(dy + t * dim, j->g->out + at + t * s->query_width, dim * sizeof *dy);
	}
	lam_multiply(&w->alone, &(lam_product){ &keys, .tokens = count, .x = q, .y = weights }, 1);
	for (size_t t = 0; t < count; t++)
		lam_softmax_row(k, weights + t * seen, first_seen(s, start + t) - first,
				start + t + 1 - first, weights + t * seen, seen);

	lam_matmul_backward(&w->alone, &values, count, weights, dy, dweights,
			    share_of(j, head, 2, first));
	for (size_t t = 0; t < count * seen; t += seen)
		lam_softmax_backward(weights + t, dweights + t, dscores + t, seen);
	lam_matmul_backward(&w->alone, &keys, count, q, dscores, dq, share_of(j, head, 1, first));
	for (size_t t = 0; t < count; t++)
		lam_cmul_backward(k, s->attention_scale, dq + t * dim,
				  j->g->in[0] + at + t * s->query_width, dim);
}

static void head_chunk(void *context, size_t head, int thread)
{
	const job *j = context;
	worker *w = &j->workers[thread];
	if (!w->alone.pool)
		w->alone = (lam_compute){ j->call->compute->kernels, lam_pool_start(1), true };
	for (size_t start = 0; start < j->call->tokens; start += BLOCK)
		block_backward(j, w, head, start, LAM_MIN(j->call->tokens - start, (size_t)BLOCK));
}

static void gather_chunk(void *context, size_t token, int thread)
{
	(void)thread;
	const job *j = context;
	const lam_settings *s = j->s;
	for (int input = 1; input <= 2; input++)
		for (size_t head = 0; head < s->heads; head++)
			lam_cmul_backward(j->call->compute->kernels, 1,
					  share_of(j, head, input, token),
					  j->g->in[input] + token * s->key_width +
						  head / (s->heads / s->kv_heads) * s->head_size,
					  s->head_size);
}

void lam_attention_backward(const lam_node *node, const lam_call *c, const lam_gradients *g)
{
	size_t threads = (size_t)lam_pool_size(c->compute->pool);
	size_t size = 2 * c->tokens * node->width * sizeof(float);
	job j = { node->settings, c, g, lam_alloc(threads, sizeof *j.workers),
		  memset(lam_pages_reserve(&c->compute->spare, size), 0, size) };
	lam_pool_run(c->compute->pool, j.s->heads, head_chunk, &j);
	lam_pool_run(c->compute->pool, c->tokens, gather_chunk, &j);
	for (worker *w = j.workers; w < j.workers + threads; w++) {
		lam_compute_stop(&w->alone);
		lam_pages_free(&w->room);
	}
	free(j.workers);
}
