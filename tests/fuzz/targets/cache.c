/* Takes the bytes for a few cache entries, each after two bytes: the mark that it is filed under,
 * and which of its digests to put right, so that the fields behind them are reached. Whatever a
 * search then finds must be the body of an entry that has the marks which were asked for. */
#include <fcntl.h>
#include <unistd.h>

#include "../input.h"
#include "cache/tree.h"
#include "formats/cursor.h"

enum { CHECKSUM_AT = 8, KEY_AT = 16, DIGEST_AT = 32, MARKS_AT = 64, HEADER = 1088, BODY = 32 };
enum { KEY = 1, DIGEST = 2, CHECKSUM = 4, ENTRIES = 4 };

typedef struct {
	lam_digest key;
	uint8_t bytes[HEADER + BODY + 1];
} entry;

static void plant(const lam_shelf *shelf, const lam_page *page, lam_cursor *c, entry *e)
{
	e->key = lam_digest_join(page->weights, page->marks[lam_cursor_uint(c, 1) % page->count]);
	uint64_t mend = lam_cursor_uint(c, 1);
	lam_str file = lam_cursor_take(c, c->left > sizeof e->bytes ? HEADER + BODY : c->left, 1);
	memcpy(e->bytes, file.data, file.size);
	lam_digest body = lam_digest_of(e->bytes + HEADER, BODY);
	memcpy(e->bytes + KEY_AT, &e->key, mend & KEY ? sizeof e->key : 0);
	memcpy(e->bytes + DIGEST_AT, &body, mend & DIGEST ? sizeof body : 0);
	uint64_t sum = lam_digest_of(e->bytes + KEY_AT, HEADER - KEY_AT).low64;
	memcpy(e->bytes + CHECKSUM_AT, &sum, mend & CHECKSUM ? sizeof sum : 0);

	lam_err err;
	int fd = openat(shelf->fd, lam_shelf_name_of(e->key).text, O_WRONLY | O_CREAT | O_TRUNC,
			0600);
	if (fd < 0 || !lam_write(fd, "entry", e->bytes, file.size, &err))
		abort();
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static lam_shelf shelf;
	lam_err err;
	if (!shelf.path &&
	    !(lam_shelf_start(&shelf, ".", &err) && lam_shelf_open(&shelf, true, &err)))
		abort();
	lam_digest marks[LAM_MAX_MARKS];
	for (size_t i = 0; i < LAM_MAX_MARKS; i++)
		marks[i] = (lam_digest){ i + 1 };
	lam_page page = { .marks = marks, .count = LAM_MAX_MARKS, .size = BODY };

	entry entries[ENTRIES] = { 0 }, *end = entries;
	for (lam_cursor c = { data, size }; c.left && end < entries + ENTRIES; end++)
		plant(&shelf, &page, &c, end);
	uint8_t body[BODY];
	size_t found = lam_tree_read(&shelf, &page, 0, body);
	bool explained = found == 0;
	lam_tree_lacks(&shelf, &page, &(lam_entry){ 0 });
	for (const entry *e = entries; e < end; e++) {
		explained |= found && memcmp(e->bytes + HEADER, body, BODY) == 0 &&
			     memcmp(e->bytes + MARKS_AT, marks, found * sizeof *marks) == 0;
		unlinkat(shelf.fd, lam_shelf_name_of(e->key).text, 0);
	}
	if (!explained)
		abort();
	return 0;
}
