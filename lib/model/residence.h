/* residence.h: a stage's matrices other than experts, when not everything fits in memory.
 *
 * Every token reads all of them in turn, so the page cache would always evict the one that is
 * needed next. Instead those of the last phases are held in a copy that nothing can evict, as many
 * as fit. The others are passing: read through their mapping, and unmapped after each use. So are
 * the tables that ops only look rows up in. */
#pragma once

#include "model/stage.h"

typedef struct {
	lam_stage *stage;
	size_t *costs;	   /* of holding the phases from each on, up to none */
	size_t *sizes;	   /* of their copy, in which the last phase comes first */
	size_t least;	   /* of the costs; small matrices cost less to hold than to map */
	size_t first_held; /* phase */
	lam_pages memory;
	double seconds; /* spent reading into it */
} lam_residence;

/* Only works out the costs. */
void lam_residence_start(lam_residence *r, lam_stage *stage);
void lam_residence_stop(lam_residence *r);

/* The first phase from which all can be held within `room`, or else at the least cost. */
size_t lam_residence_choose(const lam_residence *r, size_t room);
bool lam_residence_hold(lam_residence *r, size_t first, lam_err *err);
