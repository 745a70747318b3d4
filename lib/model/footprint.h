/* footprint.h: upper bounds on the memory that a stage takes. */
#pragma once

#include "model/stage.h"

/* The bytes of some nodes' weights, apart from vectors and tables to look rows up in. */
size_t lam_weights_size(const lam_model *model, size_t first, size_t end);

/* What mapping a stage's weights may bring in: those, and the edges of their neighbours. */
size_t lam_mapped_footprint(const lam_stage *stage);

/* Keys, values, results and scratch space, for a step with these numbers of tokens. */
size_t lam_step_footprint(const lam_stage *stage, const lam_step *step);
