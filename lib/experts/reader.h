/* reader.h: threads that read parts of files into memory, in the order asked for.
 *
 * They bypass the page cache where the file system allows. Otherwise each expert would be in memory
 * twice, and the copies would push out what is worth more. That takes whole blocks, at an address
 * that is a multiple of LAM_DISK_BLOCK. */
#pragma once

#include "base/file.h"
#include "base/mem.h"

enum { LAM_DISK_BLOCK = 4096, LAM_LOAD_PIECES = 3, LAM_MAX_IO_THREADS = 64 };

typedef struct {
	const lam_file *file;
	uint64_t offset; /* a multiple of the block */
	size_t size;
	uint8_t *to;
} lam_piece;

/* The piece that covers some bytes of a file's mapping; the room that it takes; and, once `to` is
 * set, where those bytes land. */
static inline lam_piece lam_piece_around(const lam_file *file, const uint8_t *data, size_t size)
{
	size_t offset = (size_t)(data - file->data), before = offset % LAM_DISK_BLOCK;
	return (lam_piece){ file, offset - before, before + size };
}

static inline size_t lam_piece_room(lam_piece piece)
{
	return lam_round_up(piece.size, LAM_DISK_BLOCK);
}

static inline const uint8_t *lam_piece_copy_of(lam_piece piece, const uint8_t *data)
{
	return piece.to + (data - (piece.file->data + piece.offset));
}

/* Pieces that are wanted together. A zeroed one is done. */
typedef struct lam_load {
	lam_piece pieces[LAM_LOAD_PIECES];
	size_t count;

	size_t started, finished; /* these are the reader's own */
	struct lam_load *next;
} lam_load;

typedef struct lam_reader lam_reader;

lam_reader *lam_reader_start(int threads, lam_err *err);
void lam_reader_stop(lam_reader *reader); /* takes NULL */

/* The load is the reader's until it is done. */
void lam_reader_submit(lam_reader *reader, lam_load *load);

/* Drops the pieces that have not begun. */
void lam_reader_cancel(lam_reader *reader, lam_load *load);

/* Says which of the loads are done, sleeping until at least one is. After any read has failed it
 * fails too, at once. */
bool lam_reader_wait(lam_reader *reader, lam_load *const *loads, size_t count, bool *done,
		     lam_err *err);
bool lam_reader_is_done(lam_reader *reader, const lam_load *load);

static inline bool lam_reader_finish(lam_reader *reader, lam_load *load, lam_err *err)
{
	bool done;
	return lam_reader_wait(reader, &load, 1, &done, err);
}

typedef struct {
	uint64_t bytes;
	double waited; /* seconds asleep in lam_reader_wait */
} lam_reader_stats;

lam_reader_stats lam_reader_report(lam_reader *reader);
