/* trace.h: the experts that a run chose, as JSON lines, and their replay through a policy.
 *
 * A line is a token: {"tok": 1, "layers": [[6, 8], [7, 16]]}. */
#pragma once

#include <stdio.h>

#include "experts/policy.h"

enum { LAM_MAX_TRACE_LAYERS = 1024, LAM_MAX_TRACE_TOKEN = 1 << 20 /* bytes */ };

/* A visit is one token at one layer: number token * layers + layer. A zeroed trace is empty. */
typedef struct {
	size_t layers, visits;
	size_t experts;	  /* one more than the largest id */
	uint32_t *chosen; /* by all the visits in turn */
	size_t *ends;	  /* where each visit's part of that ends */
	size_t count, chosen_capacity, ends_capacity;
} lam_routing;

/* Takes "-". A trace in which nothing is chosen is an error. */
bool lam_routing_read(const char *path, lam_routing *trace, lam_err *err);
void lam_routing_add(lam_routing *trace, const uint32_t *experts,
		     size_t count); /* the next visit */
void lam_routing_free(lam_routing *trace);

/* Writes tokens, numbered from `first`, from each layer's own trace; a dense one's is empty. */
void lam_routing_write(const lam_routing *layers, size_t count, size_t first, size_t tokens,
		       FILE *out);

static inline const uint32_t *lam_routing_visit(const lam_routing *trace, size_t visit,
						size_t *count)
{
	size_t start = visit ? trace->ends[visit - 1] : 0;
	*count = trace->ends[visit] - start;
	return trace->chosen + start;
}

/* The share of the chosen experts that had a slot. Without a rule, the optimum. */
double lam_routing_hit_rate(const lam_routing *trace, const lam_rule *rule, size_t slots);
