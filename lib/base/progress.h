/* progress.h: one line on standard error, if that is a terminal and the job is not over at once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A clock for measuring how long something takes. */
double lam_seconds(void);

typedef struct {
	const char *what;
	uint64_t done, total; /* in any one unit */
	double start, next;   /* seconds: when the job began, and when to draw again */
	bool drawn;
} lam_progress;

lam_progress lam_progress_start(const char *what, uint64_t total);

/* Takes NULL. For one thread at a time. */
void lam_progress_add(lam_progress *progress, uint64_t amount);

/* Erases the line. Call it before printing anything else, an error too. */
void lam_progress_end(lam_progress *progress);
