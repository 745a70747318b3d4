/* replay.h: which op of one dump is wrong, and why.
 *
 * Each checkpoint is computed again from the nearest ones before it, so error does not accumulate
 * and a second mistake shows behind the first. replay/ has the steps, in this order:
 *
 *   values.c       the dump's rows, and the span of ops that leads to each checkpoint
 *   conventions.c  what an engine may do differently and still be right
 *   check.c        each row's error, over what rounding alone would do to that row
 *   noise.c        how coarsely this engine rounds, from the ops that are alike
 *   search.c       the known mistakes (mistakes/), with their parameters solved for
 *   signatures.c   causes that cannot be replayed: overflow, and other weights */
#pragma once

#include "compare/report.h"
#include "compare/trace.h"
#include "model/model.h"

/* `tokens` names a file of ids, or is NULL. No error up to the report's threshold is a finding. */
bool lam_diagnose(lam_model *model, lam_trace *trace, const char *tokens, lam_report *report,
		  lam_err *err);
