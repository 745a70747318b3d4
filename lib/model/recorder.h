/* recorder.h: a stage's labelled results, on their way into a dump. */
#pragma once

#include "base/cli.h"
#include "formats/dump.h"
#include "model/stage.h"

/* Takes the first three fields. One that was never started records nothing. */
typedef struct {
	lam_words globs;
	const lam_dump_name *further; /* what a glob may match besides the nodes */
	size_t further_count;
	const lam_model *model;
	lam_dump *dump;
} lam_recorder;

/* Call before lam_stage_start: it becomes the stage's watcher. With globs it keeps only what one
 * of them matches, as q_rope, 07_q_rope or layer003_07_q_rope. */
bool lam_recorder_start(lam_recorder *recorder, lam_stage *stage, const char *path, lam_err *err);

/* lam_stage_run, and the dump's part in it. */
bool lam_recorder_run(lam_recorder *recorder, lam_stage *stage, const lam_step *step, lam_err *err);

/* The parts of those two, for results that no stage makes. Without a dump, nothing is put. */
bool lam_recorder_open(lam_recorder *recorder, const lam_model *model, int first_layer,
		       const char *path, lam_err *err);
bool lam_recorder_put(const lam_recorder *recorder, const lam_dump_name *name, const float *values,
		      size_t rows, size_t width, lam_err *err);
bool lam_recorder_put_tokens(const lam_recorder *recorder, const lam_step *step, lam_err *err);

/* Completes the dump, and releases it. */
bool lam_recorder_finish(lam_recorder *recorder, lam_err *err);

/* Order numbers count a layer's labels from 1, after `tokens`. */
lam_dump_name lam_node_dump_name(const lam_model *model, const lam_node *node, size_t step);
