#include "experts/store.h"

#include "kernels/compute.h"

typedef struct {
	uint32_t key; /* of the expert that is here or on its way, or LAM_NONE */
	lam_load load;
} buffer;

struct lam_store {
	lam_store_shape shape;
	lam_policy *policy;
	lam_reader *reader;
	lam_pages memory;
	buffer *buffers;	   /* in the order of their memory */
	buffer **staging, **slots; /* the first runs on into the second */
	size_t buffer_count;

	uint32_t layer, pinned[LAM_MAX_EXPERTS];
	size_t pinned_count;
	lam_expert foreseen[LAM_MAX_GUESSES];
	int foreseen_layer;
	size_t foreseen_count;
	lam_guesses guesses;

	lam_store_stats stats;
	lam_arena arena;
};

static lam_piece piece_of(const lam_expert *e, int part)
{
	return lam_piece_around(e->files[part], e->parts[part].data,
				lam_matrix_size(&e->parts[part]));
}

size_t lam_expert_room(const lam_expert *e)
{
	size_t room = 0;
	for (int part = 0; part < LAM_EXPERT_PARTS; part++)
		room += lam_piece_room(piece_of(e, part));
	return room;
}

lam_store *lam_store_start(const lam_store_shape *shape, lam_err *err)
{
	lam_reader *reader = lam_reader_start(shape->threads, err);
	if (!reader)
		return NULL;
	lam_store *s = lam_alloc(1, sizeof *s);
	s->shape = *shape;
	s->reader = reader;
	s->policy =
		lam_policy_start(&s->arena, shape->rule, (size_t)shape->layers, shape->experts, 1);
	size_t most = shape->guesses + lam_policy_keys(s->policy);
	s->buffers = lam_arena_alloc(&s->arena, most, sizeof *s->buffers);
	s->staging = lam_arena_alloc(&s->arena, most, sizeof(buffer *));
	s->slots = s->staging + shape->guesses;
	return s;
}

void lam_store_stop(lam_store *s)
{
	if (!s)
		return;
	lam_reader_stop(s->reader);
	lam_pages_free(&s->memory);
	lam_arena_free(&s->arena);
	free(s);
}

static uint32_t key_of(const lam_store *s, int layer, uint32_t expert)
{
	return (uint32_t)(layer - s->shape.first_layer) * s->policy->experts + expert;
}

static uint8_t *memory_of(const lam_store *s, const buffer *b)
{
	return (uint8_t *)s->memory.data + (size_t)(b - s->buffers) * s->shape.buffer_size;
}

static buffer **slot_of(const lam_store *s, uint32_t expert)
{
	return &s->slots[s->policy->slot_of[s->layer * s->policy->experts + expert]];
}

static void drop_guesses(lam_store *s)
{
	for (buffer **b = s->staging; b < s->slots; b++) {
		if ((*b)->key == LAM_NONE)
			continue;
		(*b)->key = LAM_NONE;
		lam_reader_cancel(s->reader, &(*b)->load);
		s->stats.wasted++;
	}
}

/* Moves what the policy still holds into the first `count` buffers, and deals them out again. */
static void compact(lam_store *s, size_t count)
{
	buffer *spare = s->buffers, *end = s->buffers + count;
	for (buffer *b = s->buffers; b < s->buffers + LAM_MAX(count, s->buffer_count); b++)
		if (b >= s->buffers + s->buffer_count || b->key == LAM_NONE ||
		    !lam_policy_holds(s->policy, b->key))
			b->key = LAM_NONE;
	memset((void *)s->staging, 0, count * sizeof(buffer *));
	for (buffer *b = s->buffers; b < s->buffers + s->buffer_count; b++) {
		if (b->key == LAM_NONE)
			continue;
		buffer *home = b;
		if (b >= end) {
			while (spare->key != LAM_NONE)
				spare++;
			home = spare;
			home->key = b->key;
			memcpy(memory_of(s, home), memory_of(s, b), s->shape.buffer_size);
		}
		s->slots[s->policy->slot_of[b->key]] = home;
	}
	buffer **place = s->staging;
	for (buffer *b = s->buffers; b < end; b++) {
		if (b->key != LAM_NONE)
			continue;
		while (*place)
			place++;
		*place = b;
	}
	s->buffer_count = count;
}

bool lam_store_resize(lam_store *s, size_t slots, lam_err *err)
{
	if (s->buffer_count) {
		drop_guesses(s);
		for (buffer **b = s->staging; b < s->slots; b++)
			if (!lam_reader_finish(s->reader, &(*b)->load, err))
				return false;
	}
	lam_policy_resize(s->policy, slots);
	compact(s, s->shape.guesses + s->policy->slots);
	lam_pages_fit(&s->memory, s->buffer_count * s->shape.buffer_size);
	return true;
}

size_t lam_store_slots(const lam_store *s)
{
	return s->buffer_count ? s->policy->slots : 0;
}

bool lam_store_holds(const lam_store *s, int layer, uint32_t expert)
{
	return lam_policy_holds(s->policy, key_of(s, layer, expert));
}

void lam_store_observe(lam_store *s, int layer, const uint32_t *experts, size_t count)
{
	lam_policy_observe(s->policy, (uint32_t)(layer - s->shape.first_layer), experts, count);
}

void lam_store_foresee(lam_store *s, int layer, const lam_expert *experts, size_t count)
{
	s->foreseen_layer = layer;
	s->foreseen_count = LAM_MIN(count, s->shape.guesses);
	memcpy(s->foreseen, experts, s->foreseen_count * sizeof *experts);
}

/* Points the expert at its place in a buffer, and reads it if it is not yet there. */
static void place(lam_store *s, buffer *b, uint32_t key, lam_expert *e)
{
	lam_load load = { .count = LAM_EXPERT_PARTS };
	uint8_t *to = memory_of(s, b);
	for (int part = 0; part < LAM_EXPERT_PARTS; part++) {
		load.pieces[part] = piece_of(e, part);
		load.pieces[part].to = to;
		e->parts[part].data = lam_piece_copy_of(load.pieces[part], e->parts[part].data);
		to += lam_piece_room(load.pieces[part]);
	}
	if (b->key == key)
		return;
	*b = (buffer){ key, load };
	lam_reader_submit(s->reader, &b->load);
}

static void adopt_guess(lam_store *s, buffer **slot, uint32_t key)
{
	for (buffer **b = s->staging; b < s->slots; b++)
		if ((*b)->key == key) {
			buffer *evicted = *slot;
			evicted->key = LAM_NONE;
			*slot = *b;
			*b = evicted;
			s->stats.prefetched++;
		}
}

static void stage_guesses(lam_store *s)
{
	buffer **b = s->staging;
	for (lam_expert *e = s->foreseen; e < s->foreseen + s->foreseen_count; e++) {
		uint32_t key = key_of(s, s->foreseen_layer, e->id);
		if (lam_policy_holds(s->policy, key) ||
		    !lam_guesses_make(&s->guesses, (size_t)(e - s->foreseen), key))
			continue;
		while (b < s->slots && !lam_reader_is_done(s->reader, &(*b)->load))
			b++; /* a wrong guess is still landing there */
		if (b < s->slots)
			place(s, *b++, key, e);
	}
	s->foreseen_count = 0;
}

void lam_store_pin(lam_store *s, int layer, lam_expert *experts, size_t count)
{
	s->layer = (uint32_t)(layer - s->shape.first_layer);
	s->pinned_count = count;
	for (size_t i = 0; i < count; i++)
		s->pinned[i] = experts[i].id;
	size_t hits = lam_policy_pin(s->policy, s->layer, s->pinned, count);
	s->stats.hits += hits;
	s->stats.misses += count - hits;
	lam_guesses_score(&s->guesses, s->policy);

	for (lam_expert *e = experts; e < experts + count; e++)
		adopt_guess(s, slot_of(s, e->id), key_of(s, layer, e->id));
	drop_guesses(s);
	for (lam_expert *e = experts; e < experts + count; e++)
		place(s, *slot_of(s, e->id), key_of(s, layer, e->id), e);
	stage_guesses(s);
}

void lam_store_unpin(lam_store *s)
{
	lam_policy_unpin(s->policy, s->layer, s->pinned, s->pinned_count);
}

bool lam_store_wait(lam_store *s, lam_expert *experts, size_t count, size_t *arrived, lam_err *err)
{
	lam_load *loads[LAM_MAX_EXPERTS] = { 0 };
	bool done[LAM_MAX_EXPERTS];
	for (size_t i = 0; i < count; i++)
		loads[i] = &(*slot_of(s, experts[i].id))->load;
	if (!lam_reader_wait(s->reader, loads, count, done, err))
		return false;
	*arrived = 0;
	for (size_t i = 0; i < count; i++)
		if (done[i]) {
			lam_expert here = experts[i];
			experts[i] = experts[*arrived];
			experts[(*arrived)++] = here;
		}
	return true;
}

lam_store_stats lam_store_report(lam_store *s)
{
	s->stats.reads = lam_reader_report(s->reader);
	return s->stats;
}
