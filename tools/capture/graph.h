/* graph.h: watches llama.cpp's graph as it runs, and keeps the tensors that a dump
 * has labels for. */
#pragma once

#include <llama.h>

#include "formats/dump.h"

typedef struct graph_watcher graph_watcher;

graph_watcher *graph_watcher_open(const struct llama_model *model);
void graph_watcher_close(graph_watcher *watcher);

/* For llama_context_params.cb_eval, with the watcher as its user data. */
bool graph_watch(struct ggml_tensor *node, bool ask, void *watcher);

/* Writes what the last step left, with its ids and logits. */
bool graph_write(graph_watcher *watcher, lam_dump *dump, size_t position, const int32_t *ids,
		 size_t tokens, const float *logits, lam_err *err);
