/* coding.h: what the arithmetic needs to know of each type. */
#pragma once

#include "kernels/cpu/span.h"

typedef struct {
	int span_bytes;
	int bits;   /* of a code; 0 for floats */
	int zero;   /* the code that stands for 0 */
	int group;  /* the weights that share a scale */
	bool super; /* scales and mins are integers, under floats for the whole span */
	bool mins;
} coding;

INLINE coding coding_of(lam_type_id type)
{
	static const coding codings[] = {
		[LAM_F32] = { 4 * LAM_SPAN },
		[LAM_F16] = { 2 * LAM_SPAN },
		[LAM_BF16] = { 2 * LAM_SPAN },
		[LAM_Q8_0] = { SPAN_RUNS * sizeof(lam_q8_0), 8, BYTE_BIAS, 32 },
		[LAM_Q4_0] = { SPAN_RUNS * sizeof(lam_q4_0), 4, 8, 32 },
		[LAM_Q4_1] = { SPAN_RUNS * sizeof(lam_q4_1), 4, 0, 32, .mins = true },
		[LAM_Q5_0] = { SPAN_RUNS * sizeof(lam_q5_0), 5, 16, 32 },
		[LAM_Q5_1] = { SPAN_RUNS * sizeof(lam_q5_1), 5, 0, 32, .mins = true },
		[LAM_IQ4_NL] = { SPAN_RUNS * sizeof(lam_iq4_nl), 8, BYTE_BIAS, 32 },
		[LAM_Q2_K] = { sizeof(lam_q2_k), 2, 0, 16, .super = true, .mins = true },
		[LAM_Q3_K] = { sizeof(lam_q3_k), 3, 4, 16, .super = true },
		[LAM_Q4_K] = { sizeof(lam_q4_k), 4, 0, 32, .super = true, .mins = true },
		[LAM_Q5_K] = { sizeof(lam_q5_k), 5, 0, 32, .super = true, .mins = true },
		[LAM_Q6_K] = { sizeof(lam_q6_k), 6, 32, 16, .super = true },
		[LAM_IQ4_XS] = { sizeof(lam_iq4_xs), 8, BYTE_BIAS, 32, .super = true },
	};
	return codings[type];
}

INLINE bool has_nibbles(lam_type_id type)
{
	return coding_of(type).bits == 4;
}

/* The short cuts of dot_tile.h. Most take a product of unsigned and signed bytes. */
INLINE bool can_fold(lam_type_id type)
{
	return type == LAM_Q2_K || (type == LAM_Q3_K && BYTE_BIAS != 0);
}

/* The code for 0 in weights that were unpacked for many tokens. Q3_K's scales go up to 31. */
INLINE int unpacked_zero(lam_type_id type)
{
	return coding_of(type).zero * (can_fold(type) ? 31 : 1);
}

INLINE bool can_cross(lam_type_id type)
{
	return has_nibbles(type) && BYTE_BIAS != 0;
}
