/* tree.h: pages of a sequence, found by the longest prefix that they share with another.
 *
 * A position's mark is a digest of all the input up to and including it. An entry holds one page,
 * with the marks of its positions, and its key is made of the first mark that no other entry had.
 * So the entries for one page form a radix tree: read the one at the page's first mark, see where
 * it parts from us, read the one at that mark, and so on. No folder is listed, and
 * no index kept. */
#pragma once

#include "cache/entry.h"

typedef struct {
	lam_digest weights;	 /* what made the page out of the input */
	const lam_digest *marks; /* from the page's first position on */
	size_t count;
	size_t size; /* of its body */
} lam_page;

/* Whether no entry has all of the page's positions; if so, it describes the one to write. */
bool lam_tree_lacks(lam_shelf *shelf, const lam_page *page, lam_entry *entry);

/* Reads the best entry's body, and returns how many positions it has right; but 0, reading no
 * body, unless that is more than `known`. */
size_t lam_tree_read(lam_shelf *shelf, const lam_page *page, size_t known, void *body);
