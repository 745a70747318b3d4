/* subject.h: a program under test, at the point that its input files give. */
#pragma once

#include "grad/exec/program.h"
#include "grad/tally.h"

typedef struct {
	lam_program forward, backward;
	uint64_t seed;
	lam_tensor *records; /* the inputs, and then the output's gradient; we own their values */
	size_t count, capacity; /* of inputs */
	double *output, *moved; /* at that point; and after a step */
	double epsilon;		/* of the output's type */
	lam_arena arena;
} lam_subject;

static inline float *lam_subject_values(const lam_subject *s, size_t record)
{
	return (float *)s->records[record].data;
}

/* Adds the tensors of a file. Floats of any type become f32, and most integers i64. */
bool lam_subject_read(lam_subject *subject, const char *path, lam_err *err);

/* Starts both programs, and gets the output. */
bool lam_subject_start(lam_subject *subject, const char *command, double timeout, lam_err *err);
void lam_subject_free(lam_subject *subject);

/* Puts the output for the inputs as they now are into `moved`. */
bool lam_subject_forward(lam_subject *subject, lam_err *err);

/* One input's gradient: its values, in the arena, and its shape as the program gave it. */
bool lam_subject_backward(lam_subject *subject, size_t input, lam_tensor *shape, double **values,
			  lam_err *err);

/* differences.c: the slopes of an input, in the arena: every cell of a small one, or else some
 * cells and directions. */
bool lam_subject_slopes(lam_subject *subject, size_t input, const double *gradient,
			lam_slope **slopes, size_t *count, lam_err *err);

/* patterns.c: says what the wrong slopes have in common, or gives NULL. */
bool lam_subject_pattern(lam_subject *subject, size_t input, const double *gradient,
			 const lam_slope *slopes, size_t count, const char **pattern, lam_err *err);
