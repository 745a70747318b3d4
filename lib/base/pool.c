#include "base/pool.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/machine.h"
#include "base/mem.h"
#include "base/progress.h"

enum { CACHE_LINE = 128 };
static const double SPIN_SECONDS = 50e-6;

/* A counter that can be slept on. */
typedef struct {
	alignas(CACHE_LINE) atomic_uint value;
	atomic_int sleepers;
} event;

typedef struct {
	uint32_t first, end;
} run;

typedef struct {
	/* Unclaimed chunks. The job cannot change until a claimed one is counted. */
	alignas(CACHE_LINE) _Atomic(run) left;
	lam_pool *pool;
	pthread_t thread;
} member;

struct lam_pool {
	event started;	/* counts jobs */
	event finished; /* counts chunks, over all jobs */
	alignas(CACHE_LINE) lam_task *task;
	void *context;
	int size;
	atomic_bool stopping;
	lam_pages memory;
	member members[];
};

static void event_add(event *e, unsigned amount)
{
	atomic_fetch_add(&e->value, amount);
	if (atomic_load(&e->sleepers))
		syscall(SYS_futex, &e->value, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Returns the value, once it differs from `seen`. Reading the clock paces the spinning. */
static unsigned event_wait(event *e, unsigned seen)
{
	unsigned value;
	for (double since = lam_seconds(); (value = atomic_load(&e->value)) == seen;)
		if (lam_seconds() - since > SPIN_SECONDS) {
			atomic_fetch_add(&e->sleepers, 1);
			syscall(SYS_futex, &e->value, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
			atomic_fetch_sub(&e->sleepers, 1);
		}
	return value;
}

/* Takes a third of what is left, since each claim waits for the thread's stores to land. Others
 * take from the back, which the owner has not begun to prefetch. */
static run claim(member *m, bool own)
{
	run left = atomic_load(&m->left), taken, rest;
	do {
		if (left.first == left.end)
			return left;
		uint32_t count = (left.end - left.first - 1) / 3 + 1;
		taken = rest = left;
		if (own)
			taken.end = rest.first += count;
		else
			taken.first = rest.end -= count;
	} while (!atomic_compare_exchange_weak(&m->left, &left, rest));
	return taken;
}

static void drain(lam_pool *pool, int thread)
{
	unsigned done = 0;
	for (int i = 0; i < pool->size; i++) {
		member *m = &pool->members[(thread + i) % pool->size];
		for (run r; r = claim(m, i == 0), r.first < r.end;)
			for (; r.first < r.end; r.first++, done++)
				pool->task(pool->context, r.first, thread);
	}
	if (done)
		event_add(&pool->finished, done);
}

static void *serve(void *argument)
{
	member *self = argument;
	lam_pool *pool = self->pool;
	for (unsigned job = 0;;) {
		job = event_wait(&pool->started, job);
		if (atomic_load(&pool->stopping))
			return NULL;
		drain(pool, (int)(self - pool->members));
	}
}

lam_pool *lam_pool_start(int threads)
{
	if (threads <= 0)
		threads = lam_usable_cpus();
	lam_pages memory = { 0 };
	lam_pool *pool =
		lam_pages_reserve(&memory, sizeof *pool + (size_t)threads * sizeof(member));
	pool->memory = memory;
	/* Where the system refuses a thread, fewer do the same work with the same result. */
	for (pool->size = 1; pool->size < threads; pool->size++) {
		member *m = &pool->members[pool->size];
		m->pool = pool;
		if (pthread_create(&m->thread, NULL, serve, m))
			break;
	}
	return pool;
}

void lam_pool_stop(lam_pool *pool)
{
	if (!pool)
		return;
	atomic_store(&pool->stopping, true);
	event_add(&pool->started, 1);
	for (int i = 1; i < pool->size; i++)
		pthread_join(pool->members[i].thread, NULL);
	lam_pages memory = pool->memory;
	lam_pages_free(&memory);
}

int lam_pool_size(const lam_pool *pool)
{
	return pool->size;
}

void lam_pool_run(lam_pool *pool, size_t chunks, lam_task *task, void *context)
{
	size_t size = (size_t)pool->size;
	if (chunks <= 1 || size == 1) {
		for (size_t chunk = 0; chunk < chunks; chunk++)
			task(context, chunk, 0);
		return;
	}
	unsigned before = atomic_load(&pool->finished.value);
	pool->task = task;
	pool->context = context;
	run share = { 0 };
	for (size_t i = 0; i < size; i++) {
		share = (run){ share.end, (uint32_t)lam_ceil_div(chunks * (i + 1), size) };
		atomic_store_explicit(&pool->members[i].left, share, memory_order_release);
	}
	event_add(&pool->started, 1);
	drain(pool, 0);
	for (unsigned done = before; done != before + (unsigned)chunks;)
		done = event_wait(&pool->finished, done);
}
