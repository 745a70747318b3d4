/* entry.h: one file of the cache; see lamina-cache(5).
 *
 * An entry is a key, a few digests (its marks) and a body. The marks have a checksum of their own,
 * so that a search need not read any bodies. Files are read and not mapped: what was checked is
 * then what is used, and a failing disk is an error and not a signal. Whatever cannot be read
 * counts as absent, and what is damaged is removed. */
#pragma once

#include "cache/shelf.h"

enum { LAM_MAX_MARKS = 64 };

typedef struct {
	lam_digest key;
	size_t count;
	lam_digest marks[LAM_MAX_MARKS];
	size_t size; /* of the body */
} lam_entry;

/* Takes the key and the size, and fills in the marks; and the body, unless that is NULL.
 * This counts as a use. */
bool lam_entry_read(lam_shelf *shelf, lam_entry *entry, void *body);

/* A body is written from where its parts lie: a list of these, up to one without a size. */
typedef struct {
	void *data;
	size_t size;
} lam_part;

/* What to reserve on the shelf before writing it. */
size_t lam_entry_footprint(const lam_entry *entry);

/* It appears whole or not at all, in place of any other with its key. */
bool lam_entry_write(const lam_shelf *shelf, const lam_entry *entry, const lam_part *body,
		     lam_err *err);
