/* diff.c: measures every pair of rows of two dumps, a slab at a time, and tells the checkpoints
 * that introduce error from those that inherit it. */
#include <math.h>

#include "base/pool.h"
#include "compare/pairs.h"

/* In values. Smaller slabs cost more system calls, and larger ones leave the L2 cache. */
enum { SLAB = 3 << 15, MAX_SPREAD = 1 << 20 };

/* An op that multiplies the error it was given by more than this adds some of its own. */
#define GROWTH 10

/* Right ports of GPT-2 often reach five times the limit, and a fault of 1% must still show. */
#define LOSS_SWELL 8
#define LOSS_GROWTH 100 /* in one op: attention, where its scores are large */

typedef struct {
	_Alignas(64) float slabs[2][SLAB];
	bool failed;
	lam_err err;
} worker;

typedef struct {
	lam_pairs pairs;
	const lam_report *report;
	worker *workers;
} job;

static bool measure_rows(lam_pair *pair, double limit, double least, worker *w)
{
	float *slabs[2] = { w->slabs[0], w->slabs[1] };
	size_t count = LAM_MIN(pair->width, (size_t)SLAB);
	pair->outcome = (lam_cell){ 0 };
	lam_gap gap = { 0 };
	for (size_t row = 0, first = 0; row < pair->rows;) {
		size_t rows = LAM_MIN(pair->rows - row, SLAB / count);
		size_t n = LAM_MIN(count, pair->width - first);
		if (!lam_pair_read(pair, row, rows, first, n, slabs, &w->err))
			return false;
		first = (first + n) % pair->width;
		for (size_t i = 0; i < rows; i++) {
			lam_gap part = lam_gap_of(slabs[0] + i * n, slabs[1] + i * n, n);
			lam_gap_add(&gap, &part);
			if (first)
				break; /* the row goes on in the next slab */
			lam_row_mark mark = { pair->step, pair->position + row++,
					      lam_gap_error(&gap, least) };
			lam_cell_add_row(&pair->outcome, mark, mark.error > limit);
			lam_gap_add(&pair->outcome.gap, &gap);
			gap = (lam_gap){ 0 };
		}
	}
	return true;
}

/* A gradient's small rows, such as that of a token that was all but certain, are what is left when
 * large terms cancel. They carry those terms' rounding, so no row counts as less than the usual. */
static void measure(void *context, size_t index, int thread)
{
	const job *j = context;
	lam_pair *pair = &j->pairs.items[index];
	const lam_cell *cell = &j->report->cells[pair->cell];
	worker *w = &j->workers[thread];
	w->failed = w->failed || !measure_rows(pair, cell->limit, 0, w);
	if (!w->failed && cell->label.gradient && pair->outcome.bad_rows) {
		double usual = sqrt(pair->outcome.gap.norms[0] / (double)pair->rows);
		w->failed = !measure_rows(pair, cell->limit, usual, w);
	}
}

static bool threads_may_share(const lam_source *source)
{
	for (size_t i = 0; i < source->count; i++)
		if (!source->tensors[i].data && source->format != &lam_bst1_folder_format)
			return false;
	return true;
}

static bool measure_all(job *j, const lam_trace traces[2], lam_err *err)
{
	bool share = threads_may_share(traces[0].source) && threads_may_share(traces[1].source);
	lam_pool *pool = lam_pool_start(share ? 0 : 1);
	lam_pages room = { 0 };
	j->workers = lam_pages_reserve(&room, (size_t)lam_pool_size(pool) * sizeof *j->workers);
	lam_pool_run(pool, j->pairs.count, measure, j);
	bool ok = true;
	for (int i = 0; ok && i < lam_pool_size(pool); i++)
		if (j->workers[i].failed)
			ok = lam_fail(err, "%s", j->workers[i].err.text);
	lam_pages_free(&room);
	lam_pool_stop(pool);
	return ok;
}

static int in_execution_order(const void *left, const void *right)
{
	const lam_cell *a = left, *b = right;
	return lam_label_order(a->layer, &a->label, b->layer, &b->label);
}

/* What reaches an op is taken to be the worst error among earlier stages, since the residual
 * stream carries every one of them on. Returns that for each cell. */
static double *errors_given(const lam_report *report)
{
	double *given = lam_alloc(report->cell_count, sizeof *given), so_far = 0;
	for (size_t i = 1; i < report->cell_count; i++) {
		const lam_cell *cell = &report->cells[i];
		bool same_stage = cell->layer == cell[-1].layer && cell->label.known &&
				  cell->label.stage == cell[-1].label.stage;
		so_far = LAM_MAX(so_far, cell[-1].worst.error);
		given[i] = same_stage ? given[i - 1] : so_far;
	}
	return given;
}

/* A softmax in f32 over a real vocabulary, as in PyTorch's loss, is off by about 1e-4, and the
 * backward pass swells that past the usual limit. So up to the first other fault, gradients whose
 * error could have grown from that before them are allowed more. */
static void excuse_rounded_loss(lam_report *report, const double *given)
{
	double most = LOSS_SWELL * fmin(report->threshold, LAM_USUAL_THRESHOLD);
	for (size_t i = 0; i < report->cell_count; i++) {
		lam_cell *cell = &report->cells[i];
		if (cell->standing == LAM_AGREES)
			continue;
		if (!cell->label.gradient || cell->standing != LAM_INTRODUCED ||
		    cell->worst.error > fmin(LOSS_GROWTH * given[i], most))
			return;
		cell->standing = LAM_AGREES;
		cell->bad_rows = 0;
	}
}

static void judge(lam_report *report)
{
	double *given = errors_given(report);
	excuse_rounded_loss(report, given);
	lam_report_find_first(report);
	for (size_t i = 0; i < report->cell_count; i++) {
		lam_cell *cell = &report->cells[i];
		/* Whatever diverged ahead of the first did so in a later step. */
		if (cell == report->first && !cell->label.gradient)
			given[i] = LAM_MIN(given[i], cell->limit);
		if (cell->standing == LAM_INTRODUCED && cell->worst.error <= GROWTH * given[i])
			cell->standing = LAM_INHERITED;
	}
	free(given);
}

static size_t head_width(const lam_pair *pair)
{
	for (int side = 0; side < 2; side++) {
		const lam_tensor *t = pair->sides[side].of->tensor;
		if (t->rank > 2 && t->shape[t->rank - 1] < pair->sides[side].of->width)
			return pair->sides[side].of->heads > 1 ? pair->sides[side].cols
							       : t->shape[t->rank - 1];
	}
	return pair->dim;
}

static bool spread_first(const lam_pairs *pairs, lam_report *report, lam_err *err)
{
	const lam_cell *first = report->first;
	const lam_checkpoint key = { .layer = first->layer, .label = first->label };
	if (!first->bad_rows)
		return true;
	const lam_pair *pair = pairs->items, *end = pair + pairs->count;
	while (pair < end &&
	       (lam_checkpoint_order(pair->sides[0].of, &key) || !pair->outcome.bad_rows))
		pair++;
	if (pair == end || pair->width > MAX_SPREAD)
		return true;
	size_t width = pair->width, dim = head_width(pair);
	float *room = lam_resize(NULL, 2 * width, sizeof *room), *rows[2] = { room, room + width };
	double *shares = lam_alloc(width, sizeof *shares);
	bool ok = true;
	/* A sample of the bad rows is enough, with the worst among them. */
	size_t budget = LAM_MIN((size_t)4096, 8 * MAX_SPREAD / width);
	for (size_t cell = pair->cell; ok && pair < end && pair->cell == cell; pair++)
		for (size_t row = 0; ok && row < pair->rows && pair->width == width; row++) {
			size_t position = pair->position + row;
			if (position != first->worst.position &&
			    (!budget || position < first->first.position))
				continue;
			budget -= budget > 0;
			ok = lam_pair_read(pair, row, 1, 0, width, rows, err);
			if (ok)
				lam_spread_add(&report->spread, shares, position, rows[0], rows[1],
					       width);
		}
	lam_spread_finish(&report->spread, shares, width, dim);
	free(shares);
	free(room);
	return ok;
}

bool lam_diff(lam_trace traces[2], lam_report *report, lam_err *err)
{
	int last = LAM_MAX(traces[0].last_layer, traces[1].last_layer);
	lam_trace_lay_out(&traces[0], last, NULL, 0);
	lam_trace_lay_out(&traces[1], last, traces[0].steps, traces[0].step_count);
	lam_trace_lay_out(&traces[0], last, traces[1].steps, traces[1].step_count);

	job j = { lam_pairs_of(traces, report), report };
	bool ok = lam_pairs_match_channels(&j.pairs, report, err) && measure_all(&j, traces, err);
	for (size_t i = 0; ok && i < j.pairs.count; i++)
		lam_cell_add(&report->cells[j.pairs.items[i].cell], &j.pairs.items[i].outcome);
	qsort(report->cells, report->cell_count, sizeof *report->cells, in_execution_order);
	judge(report);
	if (report->first && report->first->standing == LAM_INHERITED)
		lam_lines_add(&report->notes,
			      "the first divergence only inherits its error, as it would from "
			      "rounding that adds up; a higher --threshold looks past it");
	ok = ok && (!report->first || spread_first(&j.pairs, report, err));
	free(j.pairs.items);
	return ok;
}
