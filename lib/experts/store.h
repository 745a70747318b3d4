/* store.h: the experts that are in memory, in an arena of equal buffers.
 *
 * Most buffers are the policy's slots. A few are a staging area for guesses, so that a guess never
 * evicts anything; one that proves right trades places with the slot that the policy then gives it.
 * All calls but lam_store_holds are for one thread. */
#pragma once

#include "experts/guesses.h"
#include "experts/reader.h"
#include "kernels/kernels.h"

enum { LAM_GATE, LAM_UP, LAM_DOWN, LAM_EXPERT_PARTS };

typedef struct {
	uint32_t id; /* within its layer */
	lam_matrix parts[LAM_EXPERT_PARTS];
	const lam_file *files[LAM_EXPERT_PARTS]; /* in whose mappings they lie */
} lam_expert;

typedef struct {
	const lam_rule *rule;
	int first_layer, layers;
	size_t experts;	    /* in a layer */
	size_t buffer_size; /* the largest lam_expert_room */
	size_t guesses;	    /* buffers in the staging area */
	int threads;
} lam_store_shape;

/* An expert counts once in each step that uses it. */
typedef struct {
	size_t hits, misses;
	size_t prefetched; /* of the misses */
	size_t wasted;	   /* guesses that proved wrong */
	lam_reader_stats reads;
} lam_store_stats;

typedef struct lam_store lam_store;

size_t lam_expert_room(const lam_expert *expert);

/* It has no memory until it is resized. */
lam_store *lam_store_start(const lam_store_shape *shape, lam_err *err);
void lam_store_stop(lam_store *store); /* takes NULL */

/* Takes a store with nothing pinned, and at least one slot. */
bool lam_store_resize(lam_store *store, size_t slots, lam_err *err);
size_t lam_store_slots(const lam_store *store);

bool lam_store_holds(const lam_store *store, int layer, uint32_t expert);

/* Tells the policy of one token's choice. */
void lam_store_observe(lam_store *store, int layer, const uint32_t *experts, size_t count);

/* Names experts that may be wanted soon, the likeliest first. Those worth it are read behind the
 * misses of the next lam_store_pin, and kept until the one after. */
void lam_store_foresee(lam_store *store, int layer, const lam_expert *experts, size_t count);

/* Gives each expert a slot, starts to read those that had none, and points their parts into the
 * arena. There are no more of them than slots, and no others are pinned. */
void lam_store_pin(lam_store *store, int layer, lam_expert *experts, size_t count);
void lam_store_unpin(lam_store *store);

/* Waits until some of these pinned experts have arrived, and moves them to the front. */
bool lam_store_wait(lam_store *store, lam_expert *experts, size_t count, size_t *arrived,
		    lam_err *err);

lam_store_stats lam_store_report(lam_store *store);
