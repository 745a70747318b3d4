/* attend.c: attention, cut into chunks.
 *
 * A chunk is a block of the queries that share one head of keys and values, so that these are read
 * once for all of them. Where that gives the threads too few chunks, as in decoding, each segment
 * of positions is a chunk of its own, and a second phase merges them in the same order. */
#include "kernels/compute.h"

enum {
	BLOCK = 48,
	CHUNKS_A_THREAD = 4,
	FEW_HEADS = 8, /* storing these is less work than it takes threads to meet */
};

static size_t head_size(const lam_kv *kv)
{
	size_t channels = lam_padded_dim(kv->dim);
	return LAM_PAGE * (kv->rounded ? channels + 2 : 2 * channels) * sizeof(float);
}

size_t lam_kv_page_size(const lam_kv *kv)
{
	return kv->heads * head_size(kv);
}

static lam_kv_head head_of(const lam_kv *kv, size_t head)
{
	return (lam_kv_head){ kv->pages + head * head_size(kv), kv->page_stride, kv->dim,
			      kv->rounded };
}

typedef struct {
	const lam_attention_kernels *kernels;
	const lam_kv *kv;
	size_t position, tokens;
	const float *k, *v;
} storing;

/* A chunk is one head of one page. */
static void store_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const storing *s = context;
	size_t head = chunk % s->kv->heads, page = s->position / LAM_PAGE + chunk / s->kv->heads;
	size_t first = LAM_MAX(s->position, page * LAM_PAGE);
	size_t end = LAM_MIN(s->position + s->tokens, (page + 1) * LAM_PAGE);
	size_t width = s->kv->heads * s->kv->dim,
	       at = (first - s->position) * width + head * s->kv->dim;
	lam_kv_head kv = head_of(s->kv, head);
	s->kernels->store(&kv, first, end - first, s->k + at, s->v + at, width);
}

void lam_kv_store(lam_compute *compute, const lam_kv *kv, size_t position, size_t tokens,
		  const float *k, const float *v)
{
	storing s = { compute->kernels->attention, kv, position, tokens, k, v };
	size_t pages = lam_ceil_div(position % LAM_PAGE + tokens, LAM_PAGE);
	if (tokens * kv->heads > FEW_HEADS)
		lam_pool_run(compute->pool, pages * kv->heads, store_chunk, &s);
	else
		for (size_t chunk = 0; chunk < pages * kv->heads; chunk++)
			store_chunk(&s, chunk, 0);
}

typedef struct {
	lam_compute *compute;
	const lam_attention *a;
	size_t group;	      /* query heads for each stored head */
	size_t blocks;	      /* for each stored head */
	size_t share;	      /* blocks: a thread takes those of its own tokens, head by head */
	size_t first_segment; /* that any query sees */
	size_t segments;      /* from there on */
	size_t room;	      /* for a block's partials, in bytes */
} plan;

typedef struct {
	lam_kv_head kv;
	lam_query queries[BLOCK];
	size_t count;
} block;

static size_t first_seen(const lam_attention *a, size_t position)
{
	return a->window && position >= a->window ? position + 1 - a->window : 0;
}

static void describe_block(const plan *p, size_t index, block *b)
{
	const lam_attention *a = p->a;
	size_t before = index / (p->share * a->kv->heads) * p->share;
	size_t size = LAM_MIN(p->share, p->blocks - before);
	index -= before * a->kv->heads;
	size_t head = index / size, first = (before + index % size) * BLOCK;
	b->kv = head_of(a->kv, head);
	b->count = LAM_MIN(a->tokens * p->group - first, (size_t)BLOCK);
	for (size_t i = 0; i < b->count; i++) {
		size_t token = (first + i) / p->group,
		       own = head * p->group + (first + i) % p->group;
		b->queries[i] =
			(lam_query){ a->q + (token * a->heads + own) * a->kv->dim,
				     first_seen(a, a->position + token), a->position + token + 1 };
	}
}

static lam_partial *partial_at(const block *b, uint8_t *partials, size_t i)
{
	return lam_partial_at(partials, b->kv.dim, i);
}

static void attend_segments(const plan *p, const block *b, size_t first, size_t end,
			    uint8_t *partials)
{
	for (size_t i = 0; i < b->count; i++)
		p->compute->kernels->attention->begin(&b->kv, p->a->scale, b->queries[i].channels,
						      partial_at(b, partials, i));
	for (size_t segment = first; segment < end; segment++)
		p->compute->kernels->attention->attend(&b->kv, segment, b->queries, b->count,
						       partials);
}

static void write_block(const plan *p, const block *b, uint8_t *partials)
{
	for (size_t i = 0; i < b->count; i++) {
		const lam_partial *sum = partial_at(b, partials, i);
		p->compute->kernels->row->add(NULL, sum->mix, 1 / sum->total,
					      p->a->y + (b->queries[i].channels - p->a->q),
					      b->kv.dim);
	}
}

static void whole_chunk(void *context, size_t chunk, int thread)
{
	const plan *p = context;
	uint8_t *partials = (uint8_t *)p->compute->private.data + thread * p->room;
	block b;
	describe_block(p, chunk, &b);
	attend_segments(p, &b, b.queries[0].first / LAM_SEGMENT,
			lam_ceil_div(b.queries[b.count - 1].end, LAM_SEGMENT), partials);
	write_block(p, &b, partials);
}

static void segment_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const plan *p = context;
	size_t segment = p->first_segment + chunk % p->segments;
	block b;
	describe_block(p, chunk / p->segments, &b);
	attend_segments(p, &b, segment, segment + 1,
			(uint8_t *)p->compute->shared.data + chunk * p->room);
}

static void merge_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const plan *p = context;
	uint8_t *partials = (uint8_t *)p->compute->shared.data + chunk * p->segments * p->room;
	block b;
	describe_block(p, chunk, &b);
	for (size_t segment = 1; segment < p->segments; segment++)
		for (size_t i = 0; i < b.count; i++)
			p->compute->kernels->attention->merge(
				&b.kv, partial_at(&b, partials, i),
				partial_at(&b, partials + segment * p->room, i));
	write_block(p, &b, partials);
}

void lam_attend(lam_compute *compute, const lam_attention *a)
{
	plan p = { compute, a, .group = a->heads / a->kv->heads };
	p.blocks = lam_ceil_div(a->tokens * p.group, BLOCK);
	p.room = LAM_MIN(a->tokens * p.group, (size_t)BLOCK) * lam_partial_size(a->kv->dim);
	p.first_segment = first_seen(a, a->position) / LAM_SEGMENT;
	p.segments = lam_ceil_div(a->position + a->tokens, LAM_SEGMENT) - p.first_segment;

	size_t chunks = a->kv->heads * p.blocks, threads = (size_t)lam_pool_size(compute->pool);
	p.share = lam_ceil_div(p.blocks, threads);
	if (chunks >= CHUNKS_A_THREAD * threads || p.segments == 1 || threads == 1) {
		lam_pages_reserve(&compute->private, threads * p.room);
		lam_pool_run(compute->pool, chunks, whole_chunk, &p);
	} else {
		lam_pages_reserve(&compute->shared, chunks * p.segments * p.room);
		lam_pool_run(compute->pool, chunks * p.segments, segment_chunk, &p);
		lam_pool_run(compute->pool, chunks, merge_chunk, &p);
	}
}
