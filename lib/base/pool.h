/* pool.h: threads that share out the chunks of one job at a time.
 *
 * Each thread starts on its own run of chunks, so that it reads memory in order, and then takes
 * from the others' runs, always several chunks at a time. A job ends when its chunks are done, not
 * when every thread has shown up. Idle threads spin briefly, then sleep. */
#pragma once

#include <stddef.h>

enum { LAM_MAX_THREADS = 1024 };

typedef struct lam_pool lam_pool;

/* `thread` is below lam_pool_size, and no two tasks run with the same one at once. */
typedef void lam_task(void *context, size_t chunk, int thread);

/* The caller counts as one of the threads; 0 asks for one per usable CPU. */
lam_pool *lam_pool_start(int threads);
void lam_pool_stop(lam_pool *pool); /* takes NULL */
int lam_pool_size(const lam_pool *pool);

/* Runs the task on every chunk, and returns when all are done. A task may not call this. */
void lam_pool_run(lam_pool *pool, size_t chunks, lam_task *task, void *context);
