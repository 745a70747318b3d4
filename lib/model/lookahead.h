/* lookahead.h: guessing the next layer's experts, so that they can be read early. */
#pragma once

#include "model/stage.h"

/* Before an experts node runs, tells the stage's store what the next one is likely to want. For one
 * token it applies that layer's router to the present hidden state, which its own will resemble. */
bool lam_look_ahead(const lam_stage *stage, const lam_node *node, const lam_step *step,
		    lam_err *err);
