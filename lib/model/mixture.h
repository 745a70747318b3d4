/* mixture.h: the ops of a mixture of experts, and what others need to know of them. */
#pragma once

#include "experts/store.h"
#include "model/architecture.h"

/* Takes the router's logits, and gives their softmax for the largest few and zero for the rest. */
extern const lam_op lam_op_route;

/* Takes x and those weights, and gives the sum of weight * down(activation(gate x) * up x) over
 * the experts whose weight is not zero, in ascending order. In its row `gguf` is "ffn", and
 * `folder` is what comes before "experts." in a name. */
extern const lam_op lam_op_experts;

/* Reads how many experts there are, how many a token uses and how wide each is. What `s` holds
 * beforehand is the default. */
void lam_read_mixture(lam_config *c, lam_settings *s);

/* Writes the indices of the `count` largest of n values, in order; of equals, the first. */
void lam_largest(const float *values, size_t n, uint32_t *indices, size_t count);

/* Lists the experts that one token's row of weights chooses, and returns how many. */
size_t lam_chosen(const float *weights, size_t experts, uint32_t *chosen);

/* The weight that holds one part of an expert. */
const lam_weight *lam_expert_weight(const lam_node *node, uint32_t id, size_t part);

/* How many of that weight's values precede the part. */
size_t lam_expert_offset(const lam_node *node, uint32_t id, size_t part);

/* One expert of a loaded node, however its container stores them. */
lam_expert lam_expert_of(const lam_node *node, uint32_t id);

/* How many pairs of a token and an expert are computed at once, and the bytes of compute->spare
 * that it takes. Any one expert fits, and all that a short step uses. */
size_t lam_wave_rows(const lam_settings *s, size_t tokens);
size_t lam_experts_scratch(const lam_node *node, size_t tokens);

/* The op's `bind` and `backward`. */
void lam_bind_experts(lam_binder *b, lam_node *node);
void lam_experts_backward(const lam_node *node, const lam_call *call, const lam_gradients *g);
