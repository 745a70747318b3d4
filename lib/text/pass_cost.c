#include "text/pass_cost.h"

#include <math.h>

#include "base/mem.h"

static const double NOISE = 0.1;	     /* of one timing, as a share of it */
static const double FORGETTING = 1.0 / 1024; /* a pass; or a high price would never be retested */

const lam_pass_cost lam_usual_pass_cost = {
	.any = 0.2,
	.each = 0.08,
	.any_variance = 0.3 * 0.3,
	.each_variance = 0.15 * 0.15,
};

double lam_pass_cost_of(const lam_pass_cost *c, size_t drafts)
{
	if (!c->plain_seconds)
		return INFINITY; /* nothing could be learnt from such a pass */
	double n = (double)drafts;
	double doubt = sqrt(c->any_variance + (2 * c->covariance + c->each_variance * n) * n);
	return 1 + LAM_MAX(c->any + c->each * n + doubt / 2, 0.02 * n);
}

static void move(double *value, double towards, double share)
{
	*value += (towards - *value) * share;
}

static void forget(lam_pass_cost *c)
{
	const lam_pass_cost *usual = &lam_usual_pass_cost;
	move(&c->any, usual->any, FORGETTING);
	move(&c->each, usual->each, FORGETTING);
	move(&c->any_variance, usual->any_variance, FORGETTING);
	move(&c->each_variance, usual->each_variance, FORGETTING);
	move(&c->covariance, usual->covariance, FORGETTING);
}

static void fit(lam_pass_cost *c, double drafts, double measured)
{
	double expected = 1 + c->any + c->each * drafts,
	       noise = NOISE * LAM_MIN(expected, measured);
	double with_any = c->any_variance + c->covariance * drafts;
	double with_each = c->covariance + c->each_variance * drafts;
	double variance = with_any + with_each * drafts + noise * noise;
	c->any += with_any / variance * (measured - expected);
	c->each += with_each / variance * (measured - expected);
	c->any_variance -= with_any * with_any / variance;
	c->each_variance -= with_each * with_each / variance;
	c->covariance -= with_any * with_each / variance;
}

/* Timings are capped, so that one interruption of the model counts for little. */
void lam_pass_cost_learn(lam_pass_cost *cost, size_t drafts, double seconds)
{
	double plain = cost->plain_seconds;
	forget(cost);
	if (!drafts)
		move(&cost->plain_seconds, plain ? LAM_MIN(seconds, 1.5 * plain) : seconds,
		     plain ? 0.25 : 1);
	else if (plain)
		fit(cost, (double)drafts, LAM_MIN(seconds / plain, 1.25 * (1 + (double)drafts)));
}
