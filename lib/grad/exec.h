/* exec.h: anyone's backward pass, in a program that speaks BST1; see gradcheck(1). */
#pragma once

#include <stdio.h>

#include "base/cli.h"

typedef struct {
	const char *command;
	lam_words paths;
	uint64_t seed;
	double timeout; /* seconds for one answer */

	size_t passed, failed; /* inputs */
} lam_exec;

/* Prints a line for each input, and below a failure its cells and their pattern. */
bool lam_exec_check(lam_exec *job, FILE *out, lam_err *err);
