/* fit.h: solves for a mistake's parameter, by replaying with it. */
#pragma once

#include "compare/mistakes/mistake.h"

typedef struct {
	lam_theory theory;
	lam_score score;
} lam_candidate;

/* Trials are judged on the rows up to `to`. The first few cost little, and there a wrong angle has
 * not yet wrapped around. */
typedef struct {
	lam_replay *replay;
	const lam_check *check;
	size_t to;
	float *errors; /* of the latest trial */
} lam_fitting;

lam_candidate lam_fit_try(const lam_fitting *f, lam_theory theory);

/* Improves the value of one edit. */
void lam_fit_value(const lam_fitting *f, lam_candidate *best, size_t edit);

/* Takes the roundest value that does about as well: 10000 and not 9999.73. */
void lam_fit_round(const lam_fitting *f, lam_candidate *best, size_t edit);
