#include "cache/entry.h"

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

#include "base/cli.h"
#include "base/file.h"
#include "base/mem.h"

#define MAGIC "LAMCACH1" /* the last character is the version */

typedef struct {
	char magic[8];
	uint64_t checksum; /* of the rest of the header */
	lam_digest key, body;
	uint64_t size, count;
	lam_digest marks[LAM_MAX_MARKS];
} header;

static uint64_t checksum_of(const header *h)
{
	return lam_digest_of(&h->key, sizeof *h - offsetof(header, key)).low64;
}

static void touch(const lam_shelf *shelf, int fd)
{
	futimens(fd, (struct timespec[]){ shelf->now, shelf->now });
}

static bool read_sound(int fd, lam_entry *e, void *body)
{
	header h;
	struct stat file;
	lam_err ignored;
	if (fstat(fd, &file) || (uint64_t)file.st_size != sizeof h + e->size ||
	    !lam_read_at(fd, "", &h, sizeof h, 0, &ignored))
		return false;
	if (memcmp(h.magic, MAGIC, sizeof h.magic) != 0 || h.checksum != checksum_of(&h) ||
	    !lam_digest_equal(h.key, e->key) || h.size != e->size || h.count - 1 >= LAM_MAX_MARKS)
		return false;
	e->count = h.count;
	memcpy(e->marks, h.marks, sizeof e->marks);
	return !body || (lam_read_at(fd, "", body, e->size, sizeof h, &ignored) &&
			 lam_digest_equal(h.body, lam_digest_of(body, e->size)));
}

bool lam_entry_read(lam_shelf *shelf, lam_entry *e, void *body)
{
	lam_shelf_name name = lam_shelf_name_of(e->key);
	int fd = openat(shelf->fd, name.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return false;
	bool sound = read_sound(fd, e, body);
	if (sound) {
		touch(shelf, fd);
	} else {
		unlinkat(shelf->fd, name.text, 0);
		shelf->damaged++;
	}
	close(fd);
	return sound;
}

/* A name that nobody looks up. What a killed writer leaves under it is evicted like any entry. */
static lam_shelf_name interim_name(lam_digest key)
{
	struct timespec now;
	clock_gettime(CLOCK_REALTIME, &now);
	LAM_DIGEST_ADD_NUMBERS(&key, getpid(), now.tv_sec, now.tv_nsec);
	return lam_shelf_name_of(key);
}

size_t lam_entry_footprint(const lam_entry *e)
{
	return lam_round_up(sizeof(header) + e->size, LAM_SHELF_BLOCK);
}

static lam_digest digest_of_parts(const lam_part *parts)
{
	XXH3_state_t *state = XXH3_createState();
	if (!state)
		lam_cli_out_of_memory();
	XXH3_128bits_reset(state);
	for (; parts->size; parts++)
		XXH3_128bits_update(state, parts->data, parts->size);
	lam_digest digest = XXH3_128bits_digest(state);
	XXH3_freeState(state);
	return digest;
}

/* Nothing is synced: after a power cut, the checksums tell. The old entry is unlinked first, as
 * renaming over it would make ext4 write the new one out at once. */
bool lam_entry_write(const lam_shelf *shelf, const lam_entry *e, const lam_part *body, lam_err *err)
{
	header h = { MAGIC, 0, e->key, digest_of_parts(body), e->size, e->count };
	memcpy(h.marks, e->marks, e->count * sizeof *h.marks);
	h.checksum = checksum_of(&h);

	lam_shelf_name name = lam_shelf_name_of(e->key), interim = interim_name(e->key);
	int fd = openat(shelf->fd, interim.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return lam_fail_errno(err, shelf->path);
	bool ok = lam_write(fd, shelf->path, &h, sizeof h, err);
	for (; ok && body->size; body++)
		ok = lam_write(fd, shelf->path, body->data, body->size, err);
	touch(shelf, fd);
	close(fd);
	if (ok)
		unlinkat(shelf->fd, name.text, 0);
	if (!ok || renameat(shelf->fd, interim.text, shelf->fd, name.text))
		unlinkat(shelf->fd, interim.text, 0); /* if another has evicted it, all is well */
	return ok;
}
