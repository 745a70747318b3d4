/* llama.h: the parts of Llama, which most later architectures keep. */
#pragma once

#include "model/architecture.h"

extern const lam_row lam_llama_embedding[], /* to "output" */
	lam_llama_projections[],	    /* from "input" to "q", "k" and "v" */
	lam_llama_attention[],		    /* from those or their norms to "ffn_norm" */
	lam_llama_ffn[],		    /* to "ffn_out" */
	lam_llama_output[], lam_llama_head[];

extern const lam_row lam_qwen3_head_norms[]; /* "q_norm" and "k_norm", on each head */

void lam_llama_read(lam_config *c, lam_settings *s);
