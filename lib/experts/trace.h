/* trace.h: the experts that a run chose, as JSON lines, and their replay through a policy.
 *
 * A line is a token: {"tok": 1, "layers": [[6, 8], [7, 16]]}. */
#pragma once

#include <stdio.h>

#include "experts/policy.h"

enum { LAM_MAX_TRACE_LAYERS = 1024, LAM_MAX_TRACE_LINE = 1 << 20 };

/* A visit is one token at one layer: number token * layers + layer. A zeroed trace is empty. */
typedef struct {
	size_t layers, visits;
	size_t experts;	  /* one more than the largest id */
	uint32_t *chosen; /* by all the visits in turn */
	size_t *ends;	  /* where each visit's part of that ends */
	size_t count, chosen_capacity, ends_capacity;
} lam_trace;

/* Takes "-". A trace in which nothing is chosen is an error. */
bool lam_trace_read(const char *path, lam_trace *trace, lam_err *err);
void lam_trace_add(lam_trace *trace, const uint32_t *experts, size_t count); /* the next visit */
void lam_trace_free(lam_trace *trace);

/* Writes tokens, numbered from `first`, from a trace for each layer; that of a dense one is empty.
 */
void lam_trace_write(const lam_trace *layers, size_t count, size_t first, size_t tokens, FILE *out);

static inline const uint32_t *lam_trace_visit(const lam_trace *trace, size_t visit, size_t *count)
{
	size_t start = visit ? trace->ends[visit - 1] : 0;
	*count = trace->ends[visit] - start;
	return trace->chosen + start;
}

/* The share of the chosen experts that had a slot. Without a rule, the most that any could reach.
 */
double lam_trace_hit_rate(const lam_trace *trace, const lam_rule *rule, size_t slots);
