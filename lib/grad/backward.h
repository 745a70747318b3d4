/* backward.h: layer-run --backward. The whole input is one sequence, and one step. */
#pragma once

#include "model/recorder.h"

typedef struct {
	bool weights;	  /* their gradients too */
	const char *dump; /* or NULL */
	lam_words globs;
	size_t context;
	int threads;
	bool all_logits;

	/* What came of it. */
	size_t tokens;
	double loss, forward_seconds, backward_seconds;
} lam_backward;

/* Reads ids from standard input, and once the dump is whole writes the logits to `out`. */
bool lam_backward_run(lam_backward *job, lam_model *model, int out, lam_err *err);
