/* labels.h: what a checkpoint's label means, whoever wrote it, and when its op runs. */
#pragma once

#include "base/mem.h"
#include "formats/dump.h"
#include "formats/stream.h"

/* Where the tokens lie in a tensor, once a batch extent is dropped. */
typedef enum {
	LAM_AXES_TOKENS, /* [tokens, ...] */
	LAM_AXES_HEADS,	 /* [heads, tokens, channels] */
	LAM_AXES_CACHE,	 /* [heads, positions so far, channels] */
	LAM_AXES_SCORES, /* [heads, tokens, positions so far] */
} lam_axes;

typedef struct {
	const char *name; /* ours where we have one; without a number or "grad_" */
	const char *full; /* as it was written, for natural order */
	bool gradient, known;
	int rank;  /* execution order within a layer */
	int stage; /* the same, but equal for ops that do not read one another */
	lam_axes axes;
} lam_label;

/* Translations of a stranger's labels. A zeroed one is empty. */
typedef struct {
	const char *(*pairs)[2]; /* sorted by the first */
	size_t count;
	lam_arena arena;
} lam_label_map;

bool lam_label_map_read(lam_label_map *map, const char *path, lam_err *err);
const char *lam_label_map_find(const lam_label_map *map, const char *label); /* or NULL */

/* Takes a label as written, such as "07_q_rope", and points into it or into the map. An unknown
 * one runs first if it has a number, and otherwise just before the layer's output. */
lam_label lam_label_of(const char *full, const lam_label_map *map);

/* Execution order: the forward pass, and then the gradients from the last layer back. */
int lam_label_order(int layer_a, const lam_label *a, int layer_b, const lam_label *b);

/* 'q' or 'k' for the labels whose channels GGUF reorders, or else 0. */
char lam_label_side(const char *name);
