/* shelf.h: the private folder in which entries lie, and its size cap.
 *
 * Nothing here takes a lock, so a process that is stopped or killed holds nobody up. An entry's
 * time of modification is its last use. To spare each run a walk through the folder, writers
 * append a byte to one file, the tally, for each 16 KiB that they add. */
#pragma once

#include <time.h>

#include "base/err.h"
#include "cache/digest.h"

enum { LAM_SHELF_BLOCK = 4 << 10 }; /* a file counts as whole blocks */

typedef struct {
	char *path;	     /* for messages */
	int fd, tally;	     /* descriptors, or -1 */
	uint64_t cap;	     /* in bytes */
	struct timespec now; /* the time of use that entries get */
	size_t damaged;	     /* entries that were dropped */
} lam_shelf;

/* A key in hexadecimal, then check digits: so a name alone shows that a file is ours. */
typedef struct {
	char text[41];
} lam_shelf_name;

typedef struct {
	size_t entries;
	uint64_t bytes;
} lam_shelf_usage;

/* Fails only for a $LAM_CACHE_MAX that is no size. */
bool lam_shelf_start(lam_shelf *shelf, const char *folder, lam_err *err);
void lam_shelf_stop(lam_shelf *shelf);

/* Without `create`, one that does not exist opens as empty. */
bool lam_shelf_open(lam_shelf *shelf, bool create, lam_err *err);

lam_shelf_name lam_shelf_name_of(lam_digest key);

/* Accounts for entries that are about to be written, and evicts others if need be. */
bool lam_shelf_reserve(lam_shelf *shelf, size_t size, lam_err *err);

/* Removes the least recently used entries until at most `most` bytes are left. */
bool lam_shelf_trim(lam_shelf *shelf, uint64_t most, lam_shelf_usage *left, lam_err *err);

/* $LAM_CACHE_MAX, or else what suits the disk. */
uint64_t lam_shelf_cap(const lam_shelf *shelf, uint64_t used);
