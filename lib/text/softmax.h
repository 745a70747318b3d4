/* softmax.h: a row of logits as probabilities, with the same bits everywhere. */
#pragma once

#include "kernels/kernels.h"

/* Set `kernels` and leave the rest zero; free `weights` when done. */
typedef struct {
	const lam_kernels *kernels;
	float top;	/* the largest logit */
	float *weights; /* exp((logit - top) / temperature) */
	double total;	/* of the weights */
	size_t capacity;
} lam_softmax;

/* The largest logit must be finite, and none may be NaN. */
void lam_softmax_of(lam_softmax *softmax, const float *logits, size_t n, double temperature);

/* These two are for a temperature of 1. A token's log probability is its logit less the first; the
 * second is the Kullback-Leibler divergence of q from p, in nats, for finite logits. */
double lam_softmax_log_total(const lam_softmax *softmax);
double lam_softmax_divergence(const lam_softmax *p, const float *p_logits, const lam_softmax *q,
			      const float *q_logits, size_t n);
