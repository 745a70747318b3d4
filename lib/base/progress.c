#include "base/progress.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#include "base/str.h"

enum { BAR = 24, WHAT = 36 };

double lam_seconds(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

lam_progress lam_progress_start(const char *what, uint64_t total)
{
	double start = lam_seconds();
	return (lam_progress){ what, 0, total, start,
			       isatty(STDERR_FILENO) && total ? start + 0.3 : INFINITY };
}

void lam_progress_add(lam_progress *progress, uint64_t amount)
{
	if (!progress)
		return;
	progress->done += amount;
	double time = lam_seconds();
	if (time < progress->next || !progress->done)
		return;
	double share = fmin((double)progress->done / (double)progress->total, 1);
	char bar[BAR + 1] = { 0 };
	memset(bar, '#', (size_t)(share * BAR));
	fputc('\r', stderr);
	lam_str_print(stderr, (lam_str){ progress->what, strnlen(progress->what, WHAT) });
	fprintf(stderr, " [%-*s] %3.0f%%, %.0f s left\033[K", BAR, bar, 100 * share,
		(time - progress->start) * (1 / share - 1));
	progress->next = time + 0.1;
	progress->drawn = true;
}

void lam_progress_end(lam_progress *progress)
{
	if (progress->drawn)
		fputs("\r\033[K", stderr);
	progress->drawn = false;
}
