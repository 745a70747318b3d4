/* experts.c: the chosen experts of one layer, each applied once to all the tokens that chose it.
 *
 * They go in ascending order, in waves whose results fit the scratch space. Within a wave each is
 * computed as soon as it is in memory, but the results are added in order. So the bits depend
 * neither on what was cached nor on how tokens are batched. */
#include "model/mixture.h"

enum { WAVE_ROWS = 256, ADDED_TOKENS = 16, AT_ONCE = 32 };

/* A row is one token for one expert. Expert e has the rows from starts[e] to starts[e + 1]. */
typedef struct {
	const lam_node *node;
	const lam_call *call;
	size_t starts[LAM_MAX_EXPERTS + 1];
	uint32_t *tokens; /* by row */
	lam_expert *experts;
	size_t count;

	uint32_t first, end;	/* the ids that the wave in progress spans */
	float *inner, *results; /* for its rows */
} mixing;

size_t lam_wave_rows(const lam_settings *s, size_t tokens)
{
	return LAM_MAX(tokens, LAM_MIN(tokens * s->experts_used, (size_t)WAVE_ROWS));
}

size_t lam_experts_scratch(const lam_node *node, size_t tokens)
{
	const lam_settings *s = node->settings;
	return s->experts * (sizeof(lam_expert) + tokens * sizeof(uint32_t)) +
	       lam_wave_rows(s, tokens) * (s->expert_width + node->width) * sizeof(float);
}

static void group_tokens(mixing *m)
{
	const lam_settings *s = m->node->settings;
	const lam_call *c = m->call;
	size_t rows = lam_wave_rows(s, c->tokens), row = 0;
	m->experts = lam_pages_reserve(&c->compute->spare, lam_experts_scratch(m->node, c->tokens));
	m->results = (float *)(m->experts + s->experts);
	m->inner = m->results + rows * m->node->width;
	m->tokens = (uint32_t *)(m->inner + rows * s->expert_width);
	for (uint32_t e = 0; e < s->experts; e++) {
		for (uint32_t t = 0; t < c->tokens; t++)
			if (c->in[1][t * s->experts + e] != 0)
				m->tokens[row++] = t;
		m->starts[e + 1] = row;
		if (row > m->starts[e])
			m->experts[m->count++] = lam_expert_of(m->node, e);
	}
}

static void multiply(const mixing *m, const lam_expert *experts, size_t count)
{
	const lam_settings *s = m->node->settings;
	lam_product ups[AT_ONCE], downs[AT_ONCE];
	for (size_t i = 0; i < count; i++) {
		const lam_expert *e = &experts[i];
		size_t start = m->starts[e->id], row = start - m->starts[m->first];
		size_t tokens = m->starts[e->id + 1] - start;
		ups[i] = (lam_product){
			&e->parts[LAM_UP],
			&e->parts[LAM_GATE],
			.activation = s->activation,
			.tokens = tokens,
			.x = m->call->in[0],
			/* Those that all tokens chose then share one rounding of x. */
			.picks = tokens < m->call->tokens ? m->tokens + start : NULL,
			.y = m->inner + row * s->expert_width,
		};
		downs[i] = (lam_product){ &e->parts[LAM_DOWN], .tokens = tokens, .x = ups[i].y,
					  .y = m->results + row * m->node->width };
	}
	lam_multiply(m->call->compute, ups, count);
	lam_multiply(m->call->compute, downs, count);
}

static void add_chunk(void *context, size_t chunk, int thread)
{
	(void)thread;
	const mixing *m = context;
	const lam_call *c = m->call;
	size_t width = m->node->width, experts = m->node->settings->experts;
	for (uint32_t e = m->first; e < m->end; e++)
		for (size_t row = m->starts[e]; row < m->starts[e + 1]; row++) {
			size_t t = m->tokens[row];
			if (t / ADDED_TOKENS == chunk)
				c->compute->kernels->row->add(
					c->out + t * width,
					m->results + (row - m->starts[m->first]) * width,
					c->in[1][t * experts + e], c->out + t * width, width);
		}
}

/* Runs a wave of the first few of these experts, and says how many it took. */
static bool run_wave(mixing *m, lam_expert *experts, size_t count, size_t *taken, lam_err *err)
{
	const lam_call *c = m->call;
	size_t most = lam_wave_rows(m->node->settings, c->tokens);
	m->first = experts[0].id;
	for (*taken = 0; *taken < LAM_MIN(count, (size_t)AT_ONCE) &&
			 m->starts[experts[*taken].id + 1] - m->starts[m->first] <= most;)
		m->end = experts[(*taken)++].id + 1;

	for (size_t done = 0, ready = *taken; done < *taken; done += ready) {
		if (c->store &&
		    !lam_store_wait(c->store, experts + done, *taken - done, &ready, err))
			return false;
		multiply(m, experts + done, ready);
	}
	lam_pool_run(c->compute->pool, lam_ceil_div(c->tokens, ADDED_TOKENS), add_chunk, m);
	return true;
}

static bool run_waves(mixing *m, lam_expert *experts, size_t count, lam_err *err)
{
	for (size_t done = 0, taken; done < count; done += taken)
		if (!run_wave(m, experts + done, count - done, &taken, err))
			return false;
	return true;
}

/* All reads begin at once, as far as there are slots, and go on behind the waves. */
static bool run_from_store(mixing *m, lam_store *store, lam_err *err)
{
	size_t experts = m->node->settings->experts;
	for (size_t t = 0; t < m->call->tokens; t++) {
		uint32_t chosen[LAM_MAX_EXPERTS];
		size_t count = lam_chosen(m->call->in[1] + t * experts, experts, chosen);
		lam_store_observe(store, m->node->layer, chosen, count);
	}
	for (size_t done = 0, count; done < m->count; done += count) {
		count = LAM_MIN(m->count - done, lam_store_slots(store));
		lam_store_pin(store, m->node->layer, m->experts + done, count);
		if (!run_waves(m, m->experts + done, count, err))
			return false;
		lam_store_unpin(store);
	}
	return true;
}

static bool mix(const lam_node *node, const lam_call *c, lam_err *err)
{
	mixing m = { node, c };
	group_tokens(&m);
	memset(c->out, 0, c->tokens * node->width * sizeof *c->out);
	return c->store ? run_from_store(&m, c->store, err)
			: run_waves(&m, m.experts, m.count, err);
}

const lam_op lam_op_experts = { "experts", lam_bind_experts, .batch = mix,
				.backward = lam_experts_backward };
