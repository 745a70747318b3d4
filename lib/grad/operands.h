/* operands.h: the words that examples.c is written in. Each draws from the example's seed. */
#pragma once

#include <math.h>

#include "grad/examples.h"
#include "grad/tally.h"

static inline size_t between(lam_example *e, size_t least, size_t most)
{
	return least + (size_t)(lam_seeded(e->seed, e->draws++) * (double)(most + 1 - least));
}

static inline float real(lam_example *e, double least, double most)
{
	return (float)(least + lam_seeded(e->seed, e->draws++) * (most - least));
}

static inline size_t extent(lam_example *e, size_t if_large)
{
	return between(e, 3, 9) + (e->large ? if_large : 0);
}

static inline float *add_operand(lam_example *e, lam_tensor t, double reach)
{
	t.count = t.shape[0] * LAM_MAX(t.shape[1], 1) * LAM_MAX(t.shape[2], 1);
	float *values = lam_arena_alloc(&e->arena, t.count, sizeof *values);
	for (size_t i = 0; i < t.count; i++)
		values[i] = real(e, -reach, reach);
	t.data = (const uint8_t *)values;
	e->operands[e->operand_count++] = t;
	return values;
}

/* Inputs come before weights. A node is as wide as its first. */
static inline float *input(lam_example *e, const char *name, size_t width, double reach)
{
	size_t i = e->operand_count;
	float *values =
		add_operand(e, (lam_tensor){ name, .rank = 2, { e->call.tokens, width } }, reach);
	e->inputs[i].width = width;
	e->node.inputs[i] = &e->inputs[i];
	e->node.width = e->inputs[0].width;
	e->call.in[i] = values;
	return values;
}

/* An extent of 0 ends the shape. */
static inline lam_weight *weight(lam_example *e, const char *name, size_t a, size_t b, size_t c)
{
	int rank = 1 + (b > 0) + (c > 0);
	lam_weight *w = &e->weights[e->node.weight_count++];
	*w = (lam_weight){
		name, .rank = rank, { a, b, c }, .tensor = &e->operands[e->operand_count]
	};
	double reach = rank == 1 ? 2 : 2 / sqrt((double)w->shape[rank - 1]);
	const float *values =
		add_operand(e, (lam_tensor){ name, .rank = rank, { a, b, c } }, reach);
	if (rank == 1)
		w->vector = values;
	else
		w->matrix = lam_matrix_of(&lam_types[LAM_F32], values, w->shape[rank - 2],
					  w->shape[rank - 1], LAM_ROWS);
	return w;
}

/* A vector that half the seeds leave out. */
static inline void optional(lam_example *e, const char *name, size_t size)
{
	if (e->seed % 2)
		weight(e, name, size, 0, 0);
	else
		e->weights[e->node.weight_count++].shape[0] = size;
}

/* Some of them repeat. */
static inline void ids(lam_example *e, size_t vocabulary)
{
	int32_t *all = lam_arena_alloc(&e->arena, e->call.tokens, sizeof *all);
	for (size_t t = 0; t < e->call.tokens; t++)
		all[t] = t == 2 ? all[0] : (int32_t)between(e, 0, vocabulary - 1);
	e->call.ids = all;
}
