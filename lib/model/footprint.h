/* footprint.h: upper bounds on the memory that a stage takes. */
#pragma once

#include "model/stage.h"

/* What mapping a stage's weights may bring in: all of them, and the edges of their neighbours. */
size_t lam_mapped_footprint(const lam_stage *stage);

/* Keys, values, results and scratch space, for a step with these numbers of tokens. */
size_t lam_step_footprint(const lam_stage *stage, const lam_step *step);
