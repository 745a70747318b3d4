/* check.h: one checkpoint of the dump beside its replay.
 *
 * No one tolerance suits all ops: attention over large scores magnifies its inputs' rounding a
 * hundredfold, and 8-bit blocks round a row with an outlier far worse than the next. So each row's
 * error is divided by its sway: how far that row moves when the inputs of the span's ops are
 * jittered, per unit of jitter. The quotient, here called strain, is the rounding that it would
 * take to explain the error, and is alike for all the ops that an engine computes alike. */
#pragma once

#include "compare/replay/run.h"

/* The strain of the worst row of a right op, by the type that it rounds to. */
#define LAM_STRAIN_F32 1.2e-5 /* leaves room for a long sum in the plainest order */
#define LAM_STRAIN_F16 3.5e-4
#define LAM_STRAIN_BF16 2.8e-3
#define LAM_STRAIN_BLOCKS 2.8e-3 /* by definition: sway in blocks is scaled to this */
#define LAM_STRAIN_QUIET 2e-6	 /* too little to look into */

typedef struct {
	double worst, rms; /* strain */
	double error;	   /* of the worst row */
} lam_score;

typedef struct lam_check {
	lam_node_span span;
	const lam_node *node;
	const lam_node *product; /* the span's only op with a matrix, if none attends */
	bool quantized;		 /* one of its products has block weights */
	bool rotates;
	double storage; /* the strain of the narrowest type that holds the engine's values */

	/* For each row. */
	uint8_t *states;
	float *errors;
	float *residues; /* the errors that are left with `theory` */
	float *sways[2]; /* by `in_blocks`; NULL for a sway of 1 */
	lam_gap gap;
	size_t judged;

	/* The engine's rounding, from noise.c. */
	bool in_blocks;
	double tolerance; /* more strain than this is a finding */
	double goal;	  /* a theory must bring it down to this */

	lam_theory theory;
	bool rounded; /* the error follows a rounding that its neighbours do not have */
} lam_check;

void lam_check_start(lam_replay *r, lam_check *check, const lam_node *node);

/* Fills `errors` for the rows up to `to`, from a result of the span. */
lam_gap lam_check_errors(lam_replay *r, const lam_check *check, const float *values, size_t to,
			 float *errors);

double lam_check_strain(const lam_replay *r, const lam_check *check, const float *errors,
			size_t row);
lam_score lam_check_score(const lam_replay *r, const lam_check *check, const float *errors,
			  size_t to);

/* By what is left unexplained. */
bool lam_check_fails(const lam_replay *r, const lam_check *check);

/* The inner product of a - b and c - d over the rows up to `to`, weighed as strain is. */
double lam_check_dot(lam_replay *r, const lam_check *check, const float *const v[4], size_t to);

/* Sets each check's tolerance from the residues of all, and describes the engine in the report. */
void lam_calibrate(lam_replay *r, lam_check *checks, size_t count);

/* Whether rounding the span's inputs to some type reproduces much of the error. */
bool lam_follows_rounding(lam_replay *r, lam_check *check);

/* Adopts what a layer of the engine does differently but rightly. Call before its checks. */
void lam_adopt_conventions(lam_replay *r, int layer);
