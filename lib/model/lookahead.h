/* lookahead.h: guessing the next layer's experts, so that they can be read early. */
#pragma once

#include "model/stage.h"

/* Before an experts node runs on one token: applies the next layer's router to the present hidden
 * state, which that layer's will resemble, and tells the stage's store of its first choices. */
bool lam_look_ahead(const lam_stage *stage, const lam_node *node, const lam_step *step,
		    lam_err *err);
