/* settings.h: the numbers that describe a model, whichever container they came from. */
#pragma once

#include "formats/source.h"
#include "kernels/kernels.h"

enum { LAM_MAX_LAYERS = 998, LAM_MAX_WIDTH = 1 << 22, LAM_MAX_CONTEXT = 1 << 30 };

typedef struct {
	const char *scaling; /* "default", "linear", "llama3", "yarn" or "proportional" */
	double base, factor;
	float gain;			     /* multiplies every cosine and sine */
	float frequencies[LAM_MAX_HEAD / 2]; /* the angle per position of each pair, as scaled */
	const lam_tensor *divisors;	     /* a GGUF's form of some scalings, already applied */
} lam_rope_settings;

/* Each layer has its own, since in some models they differ from layer to layer. */
typedef struct {
	size_t layers, vocabulary, context;
	size_t width, ffn_width;
	size_t heads, kv_heads, head_size;
	size_t query_width, key_width; /* heads and kv_heads, times head_size */
	size_t window;		       /* the positions that a query sees; 0 for all */
	size_t experts, experts_used, expert_width;
	size_t key_distance;	     /* how many layers back its keys and values come from */
	size_t ple_width, ple_total; /* of a layer's own embedding, and of all layers' */
	size_t ple_vocabulary;
	float ple_scale, ple_share; /* of their table; of that and the projection */
	float width_scale;	    /* 1 / sqrt(width) */
	float epsilon;
	float norm_offset; /* RMS norms' weights are stored less this */
	float softcap;	   /* of the logits */
	float attention_scale;
	float embedding_scale, residual_scale, logit_scale;
	lam_activation activation;
	lam_rope_settings rope;
	bool tied;	  /* the embedding serves as the head, if there is no other */
	bool interleaved; /* q and k come out of their matrices with RoPE's pairs adjacent */
	bool learned_positions;
	bool has_ffn, has_experts, has_softcap;
	bool has_keys, has_values, has_value_norm; /* of its own, where some layers lack them */
	bool has_ple, makes_ple;
	bool renormalizes; /* the chosen experts' weights add up to 1 */
} lam_settings;

/* How a table of ops names one of these. 0 is none. */
#define LAM_SETTING(name) offsetof(lam_settings, name)
