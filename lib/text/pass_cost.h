/* pass_cost.h: how much longer a pass of the model takes with drafts, learnt from timing them.
 *
 * It depends on the CPU, the block type, the stages and the experts: ten drafts may cost a third of
 * a plain pass, or ten. The model is a straight line, a price for having any drafts and one for
 * each, fitted by a Kalman filter so that the first few passes already teach most of it. */
#pragma once

#include <stddef.h>

typedef struct {
	double plain_seconds; /* 0 until a pass without drafts has been timed */
	double any, each;     /* the prices, in plain passes */
	double any_variance, each_variance, covariance;
} lam_pass_cost;

/* What is believed before any pass. */
extern const lam_pass_cost lam_usual_pass_cost;

/* In plain passes, for one draft or more. It errs on the high side, by what is still in doubt. */
double lam_pass_cost_of(const lam_pass_cost *cost, size_t drafts);

void lam_pass_cost_learn(lam_pass_cost *cost, size_t drafts, double seconds);
