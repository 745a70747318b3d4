/* recency.c: the rules that keep experts in queues by their last use: LRU and W-TinyLFU.
 *
 * A model visits its layers in a cycle, so LRU never hits until the slots hold a whole token's
 * experts. W-TinyLFU (Einziger, Friedman and Manes, 2017) lets a newcomer out of a small window
 * only if it has been used more often than the expert that it would replace. */
#include "experts/policy.h"

typedef enum { ABSENT, WINDOW, PROBATION, PROTECTED, QUEUES } queue;
enum { SKETCH_ROWS = 4, MAX_COUNT = 15, USES_A_SLOT = 10 };

typedef struct {
	uint32_t older, newer;
	queue in;
} node;

typedef struct {
	node *nodes; /* by key; then a head for each queue, which closes its ring */
	uint32_t heads, lengths[QUEUES];

	uint32_t window;   /* slots */
	uint8_t *counters; /* the count-min sketch: [SKETCH_ROWS][1 << bits], two to a byte */
	unsigned bits;
	size_t uses; /* since the counters were halved */
} state;

static void leave(state *s, uint32_t key)
{
	node *n = &s->nodes[key];
	if (n->in == ABSENT)
		return;
	s->nodes[n->older].newer = n->newer;
	s->nodes[n->newer].older = n->older;
	s->lengths[n->in]--;
	n->in = ABSENT;
}

/* Makes it the newest of a queue. */
static void join(state *s, queue q, uint32_t key)
{
	leave(s, key);
	node *head = &s->nodes[s->heads + q];
	s->nodes[key] = (node){ head->older, s->heads + q, q };
	s->nodes[head->older].newer = key;
	head->older = key;
	s->lengths[q]++;
}

static uint32_t oldest(const state *s, queue q)
{
	return s->nodes[s->heads + q].newer;
}

static uint32_t oldest_idle(const lam_policy *p, queue q)
{
	const state *s = p->state;
	for (uint32_t key = oldest(s, q); key < s->heads; key = s->nodes[key].newer)
		if (!p->is_pinned[key])
			return key;
	return LAM_NONE;
}

static void *start_queues(lam_policy *p)
{
	state *s = lam_arena_alloc(p->arena, 1, sizeof *s);
	s->heads = (uint32_t)lam_policy_keys(p);
	s->nodes = lam_arena_alloc(p->arena, s->heads + QUEUES, sizeof *s->nodes);
	for (uint32_t head = s->heads; head < s->heads + QUEUES; head++)
		s->nodes[head] = (node){ head, head };
	return s;
}

static void touch_lru(lam_policy *p, uint32_t key)
{
	join(p->state, WINDOW, key);
}

static uint32_t evict_lru(lam_policy *p)
{
	uint32_t key = oldest_idle(p, WINDOW);
	leave(p->state, key);
	return key;
}

const lam_rule lam_lru = { "lru", start_queues, evict_lru, .touch = touch_lru };

static size_t sketch_bytes(const state *s)
{
	return ((size_t)SKETCH_ROWS << s->bits) / 2;
}

static size_t counter_of(const state *s, unsigned row, uint32_t key)
{
	static const uint64_t odd[SKETCH_ROWS] = { 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9,
						   0x94d049bb133111eb, 0xd6e8feb86659fd93 };
	return ((size_t)row << s->bits) + ((key + 1) * odd[row] >> (64 - s->bits));
}

static unsigned count_at(const state *s, size_t counter)
{
	return s->counters[counter / 2] >> (counter % 2 * 4) & MAX_COUNT;
}

static unsigned frequency(const state *s, uint32_t key)
{
	unsigned least = MAX_COUNT;
	for (unsigned row = 0; row < SKETCH_ROWS; row++)
		least = LAM_MIN(least, count_at(s, counter_of(s, row, key)));
	return least;
}

static void *start_tinylfu(lam_policy *p)
{
	state *s = start_queues(p);
	for (s->bits = 6; (1u << s->bits) < 2 * s->heads;)
		s->bits++;
	s->counters = lam_arena_alloc(p->arena, sketch_bytes(s), 1);
	return s;
}

static void observe_tinylfu(lam_policy *p, uint32_t layer, const uint32_t *experts, size_t count)
{
	state *s = p->state;
	/* All that one token chose must fit the window, since they are pinned together. */
	s->window = (uint32_t)LAM_MIN(LAM_MAX(count, p->slots / 100), p->slots);
	for (size_t i = 0; i < count; i++)
		for (unsigned row = 0; row < SKETCH_ROWS; row++) {
			size_t counter = counter_of(s, row, layer * p->experts + experts[i]);
			if (count_at(s, counter) < MAX_COUNT)
				s->counters[counter / 2] += (uint8_t)(1 << (counter % 2 * 4));
		}
	s->uses += count;
	if (s->uses < (size_t)USES_A_SLOT * p->slots)
		return;
	s->uses /= 2;
	for (size_t i = 0; i < sketch_bytes(s); i++)
		s->counters[i] = s->counters[i] >> 1 & 0x77;
}

static void touch_tinylfu(lam_policy *p, uint32_t key)
{
	state *s = p->state;
	join(s, s->nodes[key].in <= WINDOW ? WINDOW : PROTECTED, key);
	if (s->lengths[WINDOW] > s->window)
		join(s, PROBATION, oldest(s, WINDOW));
	if (s->lengths[PROTECTED] > (p->slots - s->window) * 4 / 5)
		join(s, PROBATION, oldest(s, PROTECTED));
}

static uint32_t evict_tinylfu(lam_policy *p)
{
	state *s = p->state;
	uint32_t candidate = oldest_idle(p, WINDOW), victim = oldest_idle(p, PROBATION);
	if (victim == LAM_NONE)
		victim = oldest_idle(p, PROTECTED);
	if (candidate != LAM_NONE && (victim == LAM_NONE || s->lengths[WINDOW] >= s->window)) {
		if (victim != LAM_NONE && frequency(s, candidate) > frequency(s, victim))
			join(s, PROBATION, candidate);
		else
			victim = candidate;
	}
	leave(s, victim);
	return victim;
}

const lam_rule lam_wtinylfu = { "wtinylfu", start_tinylfu, evict_tinylfu,
				.observe = observe_tinylfu, .touch = touch_tinylfu };
