/* limits: what this machine can read and compute, with THREADS threads. Built for this CPU. */
#include <stdio.h>

#include "base/mem.h"
#include "base/pool.h"
#include "base/progress.h"
#ifndef LAM_VEC
#define LAM_VEC "kernels/vec/scalar.h"
#endif
#include "kernels/vec.h"

enum { BYTES = 1 << 30, CHAINS = 12, TURNS = 10000000, ROUNDS = 2 };

typedef struct {
	uint8_t *memory;
	size_t share;	/* of it, for each thread */
	size_t streams; /* that a thread reads in turn */
	size_t ahead;	/* bytes to prefetch by, or 0 */
} reading;

static volatile uint32_t sink;

static void read_share(void *context, size_t chunk, int thread)
{
	(void)thread;
	const reading *r = context;
	size_t length = r->share / r->streams / 4096 * 4096 - 4096 + 256;
	const uint8_t *start = r->memory + chunk * r->share;
	vu sum = { 0 };
	for (size_t at = 0; at < length; at += 256)
		for (size_t s = 0; s < r->streams; s++)
			UNROLLED (size_t i = 0; i < 256; i += sizeof sum) {
				if (r->ahead && i % 64 == 0)
					__builtin_prefetch(start + s * length + at + i + r->ahead);
				sum ^= vu_load(start + s * length + at + i);
			}
	sink = sum[0];
}

static void multiply_floats(void *context, size_t chunk, int thread)
{
	(void)context, (void)chunk, (void)thread;
	vf sums[CHAINS], a = vf_splat((float)(sink & 1));
	UNROLLED (int i = 0; i < CHAINS; i++)
		sums[i] = vf_splat((float)i);
	for (int turn = 0; turn < TURNS; turn++)
		UNROLLED (int i = 0; i < CHAINS; i++)
			sums[i] = vf_fma(sums[i], a, a);
	UNROLLED (int i = 0; i < CHAINS; i++)
		sink = (uint32_t)sums[i][0];
}

static void multiply_bytes(void *context, size_t chunk, int thread)
{
	(void)context, (void)chunk, (void)thread;
	vi sums[CHAINS];
	vu a = vu_splat(sink);
	UNROLLED (int i = 0; i < CHAINS; i++)
		sums[i] = vi_splat(i);
	for (int turn = 0; turn < TURNS; turn++)
		UNROLLED (int i = 0; i < CHAINS; i++)
			sums[i] = vi_dot_bytes(sums[i], a, (vu)sums[i], 4);
	UNROLLED (int i = 0; i < CHAINS; i++)
		sink = (uint32_t)sums[i][0];
}

/* The best of a few rounds, in billions of `work` a second. */
static double rate(lam_pool *pool, lam_task *task, void *context, double work)
{
	double best = 0;
	for (int round = 0; round < ROUNDS; round++) {
		double began = lam_seconds();
		lam_pool_run(pool, (size_t)lam_pool_size(pool), task, context);
		double nanoseconds = (lam_seconds() - began) * 1e9;
		best = LAM_MAX(best, work * lam_pool_size(pool) / nanoseconds);
	}
	return best;
}

int main(int argc, char **argv)
{
	lam_pool *pool = lam_pool_start(argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0);
	lam_pages pages = { 0 };
	reading r = { memset(lam_pages_reserve(&pages, BYTES), 1, BYTES),
		      (size_t)(BYTES / lam_pool_size(pool)) };
	double bandwidth = 0;
	for (r.streams = 1; r.streams <= 16; r.streams *= 2)
		for (r.ahead = 0; r.ahead <= 2048; r.ahead += 2048) {
			double own = rate(pool, read_share, &r, (double)r.share);
			bandwidth = LAM_MAX(bandwidth, own);
		}
	double steps = 2.0 * TURNS * CHAINS * LANES;
	printf("{\"GB/s\": %.1f, \"GFLOP/s\": %.0f, \"GOP/s\": %.0f}\n", bandwidth,
	       rate(pool, multiply_floats, NULL, steps),
	       rate(pool, multiply_bytes, NULL, 4 * steps));
	lam_pages_free(&pages);
	lam_pool_stop(pool);
	return 0;
}
