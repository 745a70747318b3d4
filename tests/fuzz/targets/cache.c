/* Takes the bytes for a cache entry's file: none may pass that was not written under that key. */
#include <fcntl.h>
#include <unistd.h>

#include "../input.h"
#include "cache/tree.h"

enum { BODY = 32, CHECKSUM_AT = 8, CHECKED_AT = 16, HEADER = 1088 };

static void plant(const lam_shelf *shelf, lam_digest key, const uint8_t *data, size_t size)
{
	lam_err err;
	int fd = openat(shelf->fd, lam_shelf_name_of(key).text, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	if (fd < 0 || !lam_write(fd, "entry", data, size, &err))
		abort();
	close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_shelf shelf;
	if (!lam_shelf_start(&shelf, ".", &err) || !lam_shelf_open(&shelf, true, &err))
		abort();
	static const lam_digest marks[LAM_MAX_MARKS];
	lam_page page = { .marks = marks, .count = LAM_MAX_MARKS, .size = BODY };
	lam_digest key = lam_digest_join(page.weights, marks[0]);
	uint8_t body[BODY], sealed[HEADER + BODY];

	plant(&shelf, key, data, size);
	if (lam_tree_read(&shelf, &page, 0, body))
		abort();

	/* With the key and the checksum put right, the fields behind them are reached. */
	if (size == sizeof sealed) {
		memcpy(sealed, data, size);
		memcpy(sealed + CHECKED_AT, &key, sizeof key);
		uint64_t sum = lam_digest_of(sealed + CHECKED_AT, HEADER - CHECKED_AT).low64;
		memcpy(sealed + CHECKSUM_AT, &sum, sizeof sum);
		plant(&shelf, key, sealed, size);
		size_t found = lam_tree_read(&shelf, &page, 0, body);
		if (found > page.count || (found && memcmp(body, data + HEADER, BODY) != 0))
			abort();
	}
	lam_shelf_stop(&shelf);
	return 0;
}
