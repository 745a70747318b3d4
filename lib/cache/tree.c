#include "cache/tree.h"

static size_t shared(const lam_page *page, const lam_entry *e)
{
	size_t n = 0;
	while (n < page->count && n < e->count && lam_digest_equal(page->marks[n], e->marks[n]))
		n++;
	return n;
}

/* Leaves the last entry on the way in *best. */
static size_t descend(lam_shelf *shelf, const lam_page *page, lam_entry *best)
{
	size_t found = 0;
	lam_entry next = { .size = page->size };
	*best = next;
	while (found < page->count) {
		next.key = lam_digest_join(page->weights, page->marks[found]);
		if (!lam_entry_read(shelf, &next, NULL) || shared(page, &next) <= found)
			break;
		found = shared(page, &next);
		*best = next;
	}
	return found;
}

bool lam_tree_lacks(lam_shelf *shelf, const lam_page *page, lam_entry *entry)
{
	size_t found = descend(shelf, page, entry);
	if (found == page->count)
		return false;
	/* A page that has only grown keeps the key, and so replaces its shorter self. */
	if (!found || found < entry->count)
		entry->key = lam_digest_join(page->weights, page->marks[found]);
	entry->count = page->count;
	memcpy(entry->marks, page->marks, page->count * sizeof *page->marks);
	return true;
}

size_t lam_tree_read(lam_shelf *shelf, const lam_page *page, size_t known, void *body)
{
	lam_entry best;
	if (descend(shelf, page, &best) <= known || !lam_entry_read(shelf, &best, body))
		return 0;
	size_t found = shared(page, &best); /* another process may have replaced it meanwhile */
	return found > known ? found : 0;
}
