#include "text/sampling.h"

#include <math.h>
#include <string.h>

#include "base/mem.h"
#include "kernels/math.h"
#include "text/distinct.h"
#include "text/softmax.h"

const lam_sampling lam_sampling_defaults = {
	.temperature = 0.8,
	.top_k = 40,
	.top_p = 0.95,
	.min_p = 0.05,
	.repeat_penalty = 1,
	.repeat_window = 64,
	.seed = -1,
};

typedef struct {
	float logit;
	int32_t id;
} candidate;

struct lam_sampler {
	lam_sampling rules;
	lam_softmax softmax;
	int32_t *banned;
	size_t banned_count, banned_capacity;
	float *row; /* a copy of the logits, where some must change */
	size_t row_capacity;
	lam_distinct earlier;
	candidate *kept;
	size_t count, capacity;
};

lam_sampler *lam_sampler_open(const lam_sampling *rules, const lam_kernels *kernels)
{
	lam_sampler *s = lam_alloc(1, sizeof *s);
	s->rules = *rules;
	s->softmax.kernels = kernels;
	return s;
}

void lam_sampler_close(lam_sampler *sampler)
{
	if (!sampler)
		return;
	free(sampler->softmax.weights);
	free(sampler->banned);
	free(sampler->row);
	lam_distinct_free(&sampler->earlier);
	free(sampler->kept);
	free(sampler);
}

void lam_sampler_ban(lam_sampler *sampler, int32_t id)
{
	sampler->banned = lam_grow(sampler->banned, &sampler->banned_capacity,
				   sampler->banned_count + 1, sizeof id);
	sampler->banned[sampler->banned_count++] = id;
}

void lam_sampler_rewind(lam_sampler *sampler, size_t unchanged)
{
	lam_distinct_rewind(&sampler->earlier, unchanged);
}

static const float *apply_penalties(lam_sampler *s, const lam_draw *draw)
{
	float penalty = (float)s->rules.repeat_penalty;
	if (penalty == 1 && !s->banned_count)
		return draw->logits;
	s->row = lam_grow(s->row, &s->row_capacity, draw->width, sizeof *s->row);
	memcpy(s->row, draw->logits, draw->width * sizeof *s->row);

	size_t window = LAM_MIN((size_t)s->rules.repeat_window, draw->before_count);
	const int32_t *ids = draw->before + draw->before_count - window;
	if (window > draw->width && window == draw->before_count) { /* it would grow without end */
		lam_distinct_read(&s->earlier, ids, window, draw->width);
		ids = s->earlier.ids;
		window = s->earlier.count;
	}
	for (size_t i = 0; i < window; i++) {
		size_t id = (size_t)ids[i];
		if (id < draw->width)
			s->row[id] = draw->logits[id] > 0 ? draw->logits[id] / penalty
							  : draw->logits[id] * penalty;
	}
	for (size_t i = 0; i < s->banned_count; i++)
		if ((size_t)s->banned[i] < draw->width)
			s->row[s->banned[i]] = -INFINITY;
	return s->row;
}

/* The first index from i on whose logit is above the bar or NaN, or else n. Nearly all the time of
 * a draw is spent here, so it skips whole runs in the vectors that every CPU has. */
static size_t next_above(const float *logits, size_t i, size_t n, float bar)
{
	typedef float floats __attribute__((vector_size(16), aligned(4)));
	enum { RUN = 16 };
	for (; i + RUN <= n; i += RUN) {
		const floats *x = (const floats *)(logits + i);
		__auto_type low = (x[0] <= bar) & (x[1] <= bar) & (x[2] <= bar) & (x[3] <= bar);
		uint64_t halves[2];
		memcpy(halves, &low, sizeof halves);
		if (~(halves[0] & halves[1]))
			break;
	}
	while (i < n && logits[i] <= bar)
		i++;
	return i;
}

/* Of equal logits the lower id is the better, so that the order is total. */
static bool is_better(candidate a, candidate b)
{
	return a.logit > b.logit || (a.logit == b.logit && a.id < b.id);
}

/* Puts c in place of the root of a heap whose root is its worst. */
static void replace_worst(candidate *heap, size_t count, candidate c)
{
	size_t at = 0;
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		child += child + 1 < count && is_better(heap[child], heap[child + 1]);
		if (!is_better(c, heap[child]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = c;
}

static void push(candidate *heap, size_t at, candidate c)
{
	for (; at && is_better(heap[(at - 1) / 2], c); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = c;
}

/* Keeps the k best logits above the bar, the best first. Fails on NaN. */
static bool keep_best(lam_sampler *s, const float *logits, size_t n, size_t k, float bar)
{
	candidate *heap = s->kept = lam_grow(s->kept, &s->capacity, k, sizeof *s->kept);
	s->count = 0;
	for (size_t i = 0; (i = next_above(logits, i, n, bar)) < n; i++) {
		candidate c = { logits[i], (int32_t)i };
		if (isnan(c.logit))
			return false;
		if (s->count < k)
			push(heap, s->count++, c);
		else
			replace_worst(heap, k, c);
		if (s->count == k)
			bar = heap[0].logit;
	}
	for (size_t left = s->count; left-- > 1;) {
		candidate worst = heap[0];
		replace_worst(heap, left, heap[left]);
		heap[left] = worst;
	}
	return true;
}

/* A candidate's probability beside the best one's, at a temperature. */
static double weight(const lam_sampler *s, size_t i, double temperature)
{
	return lam_expf((float)((s->kept[i].logit - s->kept[0].logit) / temperature));
}

static double total_weight(const lam_sampler *s, double temperature)
{
	double total = 0;
	for (size_t i = 0; i < s->count; i++)
		total += weight(s, i, temperature);
	return total;
}

/* How many of the best candidates it takes for their weights to reach `goal`. */
static size_t count_to_reach(const lam_sampler *s, double goal, double temperature)
{
	size_t count = 1;
	for (double sum = weight(s, 0, temperature); sum < goal && count < s->count; count++)
		sum += weight(s, count, temperature);
	return count;
}

/* Without top-k, sorting a whole vocabulary would take longer than the model does. This keeps only
 * what top-p and min-p could let through, and returns the weight of the whole row. */
static double keep_possible(lam_sampler *s, const float *logits, size_t n)
{
	lam_softmax_of(&s->softmax, logits, n, 1);
	float best = s->softmax.top;
	double total = s->softmax.total;
	/* All n tokens together do not make up top-p's tail if each weighs less than this. */
	double negligible = (1 - s->rules.top_p) * total / (double)n;
	double least = LAM_MAX(s->rules.min_p, negligible) / 2;
	keep_best(s, logits, n, n,
		  least > 0 ? nextafterf(best + (float)lam_log(least), -INFINITY) : -INFINITY);
	return total;
}

/* Where nothing is cut off, nothing need be sorted. */
static int32_t draw_from_all(lam_sampler *s, const float *logits, size_t n, double chance)
{
	lam_softmax_of(&s->softmax, logits, n, s->rules.temperature);
	double left = chance * s->softmax.total;
	for (size_t i = 0; i < n; i++)
		if ((left -= s->softmax.weights[i]) < 0)
			return (int32_t)i;
	return s->kept[0].id; /* the sum was rounded differently */
}

static int32_t draw_from_best(lam_sampler *s, double total, double chance)
{
	const lam_sampling *rules = &s->rules;
	if (rules->top_p < 1)
		s->count = count_to_reach(s, rules->top_p * total, 1);
	while (s->count > 1 && weight(s, s->count - 1, 1) < rules->min_p)
		s->count--;
	double goal = chance * total_weight(s, rules->temperature);
	return s->kept[count_to_reach(s, goal, rules->temperature) - 1].id;
}

/* In [0, 1): output `position` of the SplitMix64 sequence that a hash of the seed starts. */
static double uniform(uint64_t seed, size_t position)
{
	uint64_t x = seed;
	for (int round = 0; round < 2; round++) {
		x += (round ? position + 1 : 1) * 0x9e3779b97f4a7c15;
		x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
		x = (x ^ x >> 27) * 0x94d049bb133111eb;
		x ^= x >> 31;
	}
	return (double)(x >> 11) * 0x1p-53;
}

bool lam_sample(lam_sampler *s, const lam_draw *draw, int32_t *id, lam_err *err)
{
	const lam_sampling *rules = &s->rules;
	const float *logits = apply_penalties(s, draw);
	bool greedy = rules->temperature == 0;
	size_t n = draw->width, k = (size_t)rules->top_k < n ? (size_t)rules->top_k : 0;

	if (!keep_best(s, logits, n, greedy || !k ? 1 : k, -INFINITY))
		return lam_fail(err, "position %zu: a logit is NaN", draw->position);
	if (!s->count || isinf(s->kept[0].logit))
		return lam_fail(err, "position %zu: the largest logit is infinite", draw->position);

	double chance = uniform((uint64_t)rules->seed, draw->position);
	if (greedy)
		*id = s->kept[0].id;
	else if (k)
		*id = draw_from_best(s, total_weight(s, 1), chance);
	else if (rules->top_p < 1 || rules->min_p > 0)
		*id = draw_from_best(s, keep_possible(s, logits, n), chance);
	else
		*id = draw_from_all(s, logits, n, chance);
	return true;
}
