#include "text/score.h"

#include <math.h>

#include "base/doubles.h"
#include "base/mem.h"
#include "base/progress.h"
#include "formats/stream.h"
#include "kernels/math.h"
#include "text/softmax.h"

const double lam_percentiles[LAM_PERCENTILES] = { 50, 90, 95, 99, 99.9, 100 };

/* A stream, as pairs of a token and the row of logits that predicted it. */
typedef struct {
	const char *name;
	lam_stream_reader *stream;
	const lam_frame *frame;
	size_t next; /* of the frame's tokens */
	float *last; /* the last row of the frame before, which predicts this one's first token */
	size_t last_capacity, last_end;

	const float *row; /* NULL at the end */
	size_t width, position;
	int32_t token;
	lam_softmax softmax;
} walk;

/* Welford's running mean, and sum of squared deviations. */
typedef struct {
	double count, mean, squares;
} tally;

typedef struct {
	tally losses[2], extra_loss, divergence, agreement;
	double *divergences;
	size_t count, capacity;
} totals;

static void add(tally *t, double value)
{
	double step = value - t->mean;
	t->mean += step / ++t->count;
	t->squares += step * (value - t->mean);
}

static lam_estimate estimate(tally t)
{
	return (lam_estimate){ t.mean, sqrt(t.squares / (t.count - 1) / t.count) };
}

static lam_estimate exp_estimate(tally t)
{
	return (lam_estimate){ lam_exp(t.mean), lam_exp(t.mean) * estimate(t).error };
}

static bool next_frame(walk *w, lam_err *err)
{
	if (w->frame) {
		w->last = lam_grow(w->last, &w->last_capacity, w->width, sizeof *w->last);
		memcpy(w->last, w->frame->data + (w->frame->rows - 1) * w->width,
		       w->width * sizeof *w->last);
		w->last_end = w->frame->position + w->frame->token_count;
	}
	if (!lam_stream_read(w->stream, &w->frame, err))
		return false;
	const lam_frame *frame = w->frame;
	if (!frame)
		return true;
	if (!lam_frame_need_logits(frame, w->name, err))
		return false;
	if (frame->rows != frame->token_count)
		return lam_fail(err, "%s: some tokens have no row: use layer-run --logits all",
				w->name);
	if (w->width && w->width != frame->width)
		return lam_fail(err, "%s: the width of the logits changes", w->name);
	w->width = frame->width;
	w->next = w->last && frame->position == w->last_end ? 0 : 1;
	return true;
}

static bool next_row(walk *w, lam_err *err)
{
	w->row = NULL;
	while (!w->frame || w->next == w->frame->token_count) {
		if (!next_frame(w, err))
			return false;
		if (!w->frame)
			return true;
	}
	w->row = w->next ? w->frame->data + (w->next - 1) * w->width : w->last;
	w->position = w->frame->position + w->next;
	w->token = w->frame->tokens[w->next++];
	if ((size_t)w->token >= w->width)
		return lam_fail(err, "%s: position %zu: id %d has no logit", w->name, w->position,
				w->token);
	if (!w->softmax.kernels->row->all_finite(w->row, w->width))
		return lam_fail(err, "%s: position %zu: a logit is NaN or infinite", w->name,
				w->position - 1);
	lam_softmax_of(&w->softmax, w->row, w->width, 1);
	return true;
}

static double loss(const walk *w)
{
	return lam_softmax_log_total(&w->softmax) - w->row[w->token];
}

static size_t likeliest(const walk *w)
{
	size_t id = 0;
	while (w->row[id] != w->softmax.top)
		id++;
	return id;
}

static bool compare_rows(const walk *p, const walk *q, totals *t, lam_err *err)
{
	if (!p->row || !q->row)
		return !p->row == !q->row ||
		       lam_fail(err, "%s ends before %s does", (p->row ? q : p)->name,
				(p->row ? p : q)->name);
	if (p->width != q->width)
		return lam_fail(err, "the vocabularies differ: %zu logits against %zu", p->width,
				q->width);
	if (p->token != q->token || p->position != q->position)
		return lam_fail(err,
				"the tokens differ at position %zu: both models need the same text "
				"and vocabulary",
				p->position);
	double divergence =
		lam_softmax_divergence(&p->softmax, p->row, &q->softmax, q->row, p->width);
	t->divergences = lam_grow(t->divergences, &t->capacity, t->count + 1, sizeof divergence);
	t->divergences[t->count++] = divergence;
	add(&t->divergence, divergence);
	add(&t->extra_loss, loss(q) - loss(p));
	add(&t->agreement, likeliest(p) == likeliest(q));
	return true;
}

static bool walk_all(walk *walks, int count, lam_progress *progress, totals *t, lam_err *err)
{
	do {
		for (int i = 0; i < count; i++) {
			if (!next_row(&walks[i], err))
				return false;
			if (walks[i].row)
				add(&t->losses[i], loss(&walks[i]));
		}
		if (count == 2 && !compare_rows(&walks[0], &walks[1], t, err))
			return false;
		lam_progress_add(progress, 1);
	} while (walks[0].row);
	return t->losses[0].count ||
	       lam_fail(err, "%s: nothing to score: it takes two tokens in a row", walks[0].name);
}

static void sum_up_pair(totals *t, lam_score *score)
{
	score->ratio = exp_estimate(t->extra_loss);
	score->divergence = estimate(t->divergence);
	score->agreement = estimate(t->agreement);
	lam_sort_doubles(t->divergences, t->count);
	for (int i = 0; i < LAM_PERCENTILES; i++) {
		double rank = lam_percentiles[i] / 100 * (double)(t->count - 1);
		double below = t->divergences[(size_t)rank];
		double above = t->divergences[(size_t)ceil(rank)];
		score->percentiles[i] = below + (above - below) * (rank - floor(rank));
	}
}

bool lam_score_streams(lam_scored *streams, int count, size_t expected, lam_score *score,
		       lam_err *err)
{
	const lam_kernels *kernels = lam_kernels_pick(err);
	if (!kernels)
		return false;
	walk walks[2] = { 0 };
	for (int i = 0; i < count; i++)
		walks[i] = (walk){ streams[i].name,
				   lam_stream_reader_open(streams[i].fd, streams[i].name),
				   .softmax.kernels = kernels };

	totals t = { 0 };
	lam_progress progress = lam_progress_start("scoring", expected);
	bool ok = walk_all(walks, count, &progress, &t, err);
	lam_progress_end(&progress);
	*score = (lam_score){ .tokens = (size_t)t.losses[0].count };
	if (ok && t.count)
		sum_up_pair(&t, score);

	for (int i = 0; i < count; i++) {
		streams[i].perplexity = exp_estimate(t.losses[i]);
		lam_stream_reader_close(walks[i].stream);
		free(walks[i].last);
		free(walks[i].softmax.weights);
	}
	free(t.divergences);
	return ok;
}
