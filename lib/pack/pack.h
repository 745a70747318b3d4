/* pack.h: a model into one file that is ready to run (formats/packed.h). */
#pragma once

#include "model/model.h"

/* The mixtures of types that float weights can be quantized to. */
#define LAM_QUANTS "q8_0|q4_0|q4_k|q4_k_m|q6_k"

/* `quant` counts in LAM_QUANTS, or is -1 to keep every weight's bits. 0 threads is one per usable
 * CPU. It refuses a model that could not run. */
bool lam_pack_model(const lam_model *model, const char *path, int quant, int threads, lam_err *err);

/* The type that a mixture gives one of a node's matrices. */
const lam_type *lam_pack_type(int quant, const lam_model *model, const lam_node *node,
			      const lam_weight *weight);
