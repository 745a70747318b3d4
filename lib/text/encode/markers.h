/* markers.h: finding added and control tokens in a text, leftmost first and then longest. */
#pragma once

#include "text/encoder.h"

typedef struct {
	lam_str text;
	int32_t id;
	bool needs_trust;
} lam_marker;

typedef struct {
	lam_marker *sorted;
	size_t first[257]; /* where those that begin with each byte start */
} lam_markers;

/* Gathers the tokens that are looked for after normalizing, or else those that are before.
 * Those that need trust are always among the latter. `reserved` is as for lam_encoder_open. */
void lam_markers_gather(lam_markers *markers, const lam_vocab *vocab, const char *reserved,
			bool after_normalizing);
void lam_markers_free(lam_markers *markers);

/* Returns the first marker from *at on and moves *at to its start, or NULL. */
const lam_marker *lam_markers_find(const lam_markers *markers, lam_str text, size_t *at);
