/* cache.h: a stage that computes only what no earlier run has left on disk.
 *
 * Whatever goes wrong with the disk costs speed and never the answer, so it is no error here: the
 * cache stops writing, and says why in its report. */
#pragma once

#include "model/stage.h"

typedef struct lam_cache lam_cache;

/* Takes a started stage without a watcher. If that was planned by layer, each layer's input is kept
 * too. Weights of more than `memory` bytes are never hashed. */
lam_cache *lam_cache_open(const char *folder, lam_stage *stage, uint64_t memory, lam_err *err);
void lam_cache_close(lam_cache *cache); /* takes NULL */

/* In place of lam_stage_run. */
bool lam_cache_run(lam_cache *cache, const lam_step *step, lam_err *err);

/* Call it once the step's results have been sent on, and after the last for one without tokens.
 * This and the report take NULL. */
void lam_cache_save(lam_cache *cache, const lam_step *step);

void lam_cache_report(const lam_cache *cache, LAM_PRINTF(1) void (*say)(const char *format, ...));
