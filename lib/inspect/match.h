/* match.h: whether two matrices are the same weights, and if not, what was done to one of them. */
#pragma once

#include "formats/source.h"
#include "kernels/kernels.h"

typedef struct {
	const lam_tensor *tensor;
	lam_matrix matrix; /* all of it or a part; a vector is one row */
	/* For a matrix of queries or keys, or its bias: the channels of a head, and whether they
	 * are stored with RoPE's pairs adjacent. Otherwise 0 and false. */
	size_t head_size;
	bool interleaved;
} lam_operand;

/* The operands have one shape. */
typedef struct {
	lam_operand got, want;

	double error, power; /* the sums of squares of the difference, and of `want` */
	const char *cause;   /* NULL if rounding to their types explains the difference */
	char detail[120];
} lam_match;

void lam_match_run(lam_match *match);
