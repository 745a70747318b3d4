#include "experts/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/progress.h"

/* A second descriptor for a file, opened for direct reads; or -1. */
typedef struct {
	const lam_file *file;
	int fd;
} direct;

struct lam_reader {
	pthread_mutex_t lock; /* of all that follows, and of the loads */
	pthread_cond_t work, progress;
	lam_load *first, **end; /* the queue of loads with pieces that have not begun */
	bool stopping, failed;
	lam_err failure;
	lam_reader_stats stats;

	direct *files;
	size_t file_count, file_capacity;
	pthread_t threads[LAM_MAX_IO_THREADS];
	int thread_count;
};

static int direct_fd(lam_reader *r, const lam_file *file)
{
	for (size_t i = 0; i < r->file_count; i++)
		if (r->files[i].file == file)
			return r->files[i].fd;
	char path[32]; /* the file's own path may by now be another file's */
	snprintf(path, sizeof path, "/proc/self/fd/%d", file->fd);
	r->files = lam_grow(r->files, &r->file_capacity, r->file_count + 1, sizeof *r->files);
	r->files[r->file_count] = (direct){ file, open(path, O_RDONLY | O_DIRECT | O_CLOEXEC) };
	return r->files[r->file_count++].fd;
}

/* What a direct read does not bring, a plain one does, or says why not. */
static bool read_piece(const lam_piece *p, int fd, lam_err *err)
{
	ssize_t got = pread(fd, p->to, lam_piece_room(*p), (off_t)p->offset);
	size_t done = got < 0 ? 0 : LAM_MIN((size_t)got, p->size);
	return lam_read_at(p->file->fd, p->file->path, p->to + done, p->size - done,
			   p->offset + done, err);
}

static void dequeue(lam_reader *r, lam_load **link)
{
	*link = (*link)->next;
	if (!*link)
		r->end = link;
}

/* Lets go of the lock while it reads. */
static void serve_one(lam_reader *r)
{
	lam_load *load = r->first;
	lam_piece piece = load->pieces[load->started++];
	if (load->started == load->count)
		dequeue(r, &r->first);
	int fd = direct_fd(r, piece.file);

	lam_err err;
	pthread_mutex_unlock(&r->lock);
	bool ok = read_piece(&piece, fd, &err);
	pthread_mutex_lock(&r->lock);

	r->stats.bytes += piece.size;
	if (!ok && !r->failed) {
		r->failed = true;
		r->failure = err;
	}
	if (++load->finished == load->count || !ok)
		pthread_cond_signal(&r->progress);
}

static void *serve(void *context)
{
	lam_reader *r = context;
	pthread_mutex_lock(&r->lock);
	while (!r->stopping)
		if (r->first)
			serve_one(r);
		else
			pthread_cond_wait(&r->work, &r->lock);
	pthread_mutex_unlock(&r->lock);
	return NULL;
}

lam_reader *lam_reader_start(int threads, lam_err *err)
{
	lam_reader *r = lam_alloc(1, sizeof *r);
	*r = (lam_reader){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
			   PTHREAD_COND_INITIALIZER, .end = &r->first };
	for (; r->thread_count < threads; r->thread_count++) {
		errno = pthread_create(&r->threads[r->thread_count], NULL, serve, r);
		if (errno) {
			lam_err_set_errno(err, "cannot start a thread to read experts");
			lam_reader_stop(r);
			return NULL;
		}
	}
	return r;
}

void lam_reader_stop(lam_reader *r)
{
	if (!r)
		return;
	pthread_mutex_lock(&r->lock);
	r->stopping = true;
	pthread_cond_broadcast(&r->work);
	pthread_mutex_unlock(&r->lock);
	for (int i = 0; i < r->thread_count; i++)
		pthread_join(r->threads[i], NULL);
	for (size_t i = 0; i < r->file_count; i++)
		if (r->files[i].fd >= 0)
			close(r->files[i].fd);
	free(r->files);
	free(r);
}

void lam_reader_submit(lam_reader *r, lam_load *load)
{
	pthread_mutex_lock(&r->lock);
	load->started = load->finished = 0;
	load->next = NULL;
	*r->end = load;
	r->end = &load->next;
	pthread_mutex_unlock(&r->lock);
	pthread_cond_broadcast(&r->work);
}

void lam_reader_cancel(lam_reader *r, lam_load *load)
{
	pthread_mutex_lock(&r->lock);
	if (load->started < load->count) {
		lam_load **link = &r->first;
		while (*link != load)
			link = &(*link)->next;
		dequeue(r, link);
		load->count = load->started;
	}
	pthread_mutex_unlock(&r->lock);
}

static bool any_done(lam_load *const *loads, size_t count, bool *done)
{
	bool any = false;
	for (size_t i = 0; i < count; i++)
		any |= done[i] = loads[i]->finished == loads[i]->count;
	return any;
}

bool lam_reader_wait(lam_reader *r, lam_load *const *loads, size_t count, bool *done, lam_err *err)
{
	pthread_mutex_lock(&r->lock);
	while (!r->failed && !any_done(loads, count, done)) {
		double start = lam_seconds();
		pthread_cond_wait(&r->progress, &r->lock);
		r->stats.waited += lam_seconds() - start;
	}
	bool ok = !r->failed;
	if (!ok)
		*err = r->failure;
	pthread_mutex_unlock(&r->lock);
	return ok;
}

bool lam_reader_is_done(lam_reader *r, const lam_load *load)
{
	pthread_mutex_lock(&r->lock);
	bool done = load->finished == load->count;
	pthread_mutex_unlock(&r->lock);
	return done;
}

lam_reader_stats lam_reader_report(lam_reader *r)
{
	pthread_mutex_lock(&r->lock);
	lam_reader_stats stats = r->stats;
	pthread_mutex_unlock(&r->lock);
	return stats;
}
