/* routes.h: records the experts that a stage chooses, as a trace (experts/trace.h). */
#pragma once

#include "base/output.h"
#include "experts/trace.h"
#include "model/stage.h"

/* A zeroed one records nothing. */
typedef struct {
	const lam_stage *stage;
	lam_output *output;
	lam_watcher other;    /* who watched the stage before, and still does */
	const lam_node *last; /* of the nodes that it records */
	lam_routing *layers;  /* for the step in progress, each layer's own trace */
} lam_routes;

/* Call before lam_stage_start: it becomes the stage's watcher. */
bool lam_routes_start(lam_routes *routes, lam_stage *stage, const char *path, lam_err *err);

/* Completes the file, and releases all. */
bool lam_routes_finish(lam_routes *routes, lam_err *err);
