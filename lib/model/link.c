#include "model/link.h"

#define INPUT "standard input"
#define OUTPUT "standard output"

enum { BATCH = 512, LONG_BATCH = 8192, LOGITS_BYTES = 64 << 20 };

void lam_link_start(lam_link *l)
{
	const lam_model *m = l->stage->model;
	size_t logits_rows = LAM_MAX(LOGITS_BYTES / sizeof(float) / m->settings->vocabulary, 48u);
	l->long_batch = l->all_logits ? LAM_MIN(logits_rows, (size_t)LONG_BATCH) : LONG_BATCH;
	l->batch = LAM_MIN(l->long_batch, (size_t)BATCH);
	l->model = lam_source_id(m->source);
	if (l->from)
		l->line = &l->from->line;
	else if (l->stage->first == 0)
		l->ids = lam_ids_reader_open(l->in, INPUT, m->settings->vocabulary, LAM_MAX_IDS);
	else
		l->frames = lam_stream_reader_open(l->in, INPUT);
	lam_stream_begin(l->out);
}

void lam_link_stop(lam_link *l)
{
	lam_ids_reader_close(l->ids);
	lam_stream_reader_close(l->frames);
}

static bool check_span(const lam_link *l, size_t position, size_t tokens, lam_err *err)
{
	if (position > l->stage->length)
		return lam_fail(
			err,
			INPUT
			": position %zu is past the end of the sequence, which has %zu tokens",
			position, l->stage->length);
	if (position + tokens > l->context)
		return lam_fail(err, INPUT ": %zu tokens do not fit the context of %zu",
				position + tokens, l->context);
	return true;
}

static bool begin(lam_link *l, lam_step *step, lam_err *err)
{
	if (!l->continued || step->position < l->line_start)
		l->line_start = step->position;
	l->continued = step->continues;
	step->wanted = l->all_logits ? step->tokens : step->continues ? 0 : step->drafts + 1;
	if (!lam_budget_fit(l->budget, step, err))
		return false;
	lam_stage_prepare(l->stage, step);
	step->ids = l->stage->ids + step->position;
	return true;
}

/* Cuts a line into equal steps. The drafts and the id before them stay together in the last. */
static bool read_ids(lam_link *l, lam_step *step, lam_err *err)
{
	while (!l->line || l->taken == l->line->count) {
		if (l->from)
			return true;
		if (!lam_ids_read(l->ids, &l->line, err))
			return false;
		if (!l->line)
			return l->stage->ids || lam_budget_check(l->budget, (lam_step){ 0 }, err);
		size_t position = l->line->rewinds ? l->line->position : l->stage->length;
		if (!check_span(l, position, l->line->count, err))
			return false;
		l->stage->length = position;
		l->taken = 0;
	}
	size_t left = l->line->count - l->taken, last = l->line->drafts + 1;
	lam_step rest = { l->stage->length, left, .drafts = l->line->drafts,
			  .wanted = l->all_logits ? left : last };
	size_t batch;
	if (!lam_budget_batch(l->budget, &rest, l->batch, l->long_batch, &batch, err))
		return false;
	size_t tokens = lam_ceil_div(left, lam_ceil_div(left, batch));
	if (tokens < left && left - tokens < last)
		tokens = left > last ? left - last : left;
	*step = (lam_step){ l->stage->length, tokens, l->line->ids + l->taken,
			    tokens < left ? 0 : l->line->drafts, tokens < left };
	l->taken += tokens;
	return begin(l, step, err);
}

/* The next node from `n` on whose result crosses the boundary, or the boundary. */
static size_t next_crossing(const lam_stage *s, size_t n, size_t boundary)
{
	while (n < boundary && !lam_plan_crosses(&s->plan, n, boundary))
		n++;
	return n;
}

static bool check_frame(const lam_link *l, const lam_frame *f, const lam_node *node, lam_err *err)
{
	const lam_model *m = l->stage->model;
	if (f->model && f->model != l->model)
		return lam_fail(err, INPUT ": the stream comes from another model than %s",
				m->source->path);
	if (f->layer != node->layer || strcmp(f->tensor, node->label) != 0)
		return lam_fail(err,
				INPUT ": the stream has %s of layer %d, but layer %d reads %s of "
				      "layer %d; are the stages in order?",
				f->tensor, f->layer, l->stage->first, node->label, node->layer);
	if (f->width != node->width || f->rows != f->token_count)
		return lam_fail(err, INPUT ": %s is [%zu, %zu], and should be [%zu, %zu]",
				f->tensor, f->rows, f->width, f->token_count, node->width);
	for (size_t i = 0; i < f->token_count; i++)
		if ((size_t)f->tokens[i] >= m->settings->vocabulary)
			return lam_fail(err, INPUT ": id %d is past the vocabulary of %zu",
					f->tokens[i], m->settings->vocabulary);
	return f->drafts < f->token_count || lam_fail(err, INPUT ": a step has nothing but drafts");
}

static bool read_frames(lam_link *l, lam_step *step, lam_err *err)
{
	lam_stage *s = l->stage;
	size_t boundary = s->plan.first;
	for (size_t n = next_crossing(s, 0, boundary); n < boundary;
	     n = next_crossing(s, n + 1, boundary)) {
		const lam_node *node = &s->model->nodes[n];
		const lam_frame *f;
		if (!lam_stream_read(l->frames, &f, err))
			return false;
		if (!f)
			return !step->tokens ||
			       lam_fail(err, INPUT ": the stream ends within a step");
		if (!check_frame(l, f, node, err))
			return false;
		if (!step->tokens) {
			l->context = LAM_MIN(l->context, f->context);
			if (!check_span(l, f->position, f->token_count, err))
				return false;
			*step = (lam_step){ f->position, f->token_count, f->tokens, f->drafts,
					    f->continues };
			if (!begin(l, step, err))
				return false;
		} else if (f->position != step->position || f->token_count != step->tokens) {
			return lam_fail(err,
					INPUT ": the frames of one step have different tokens");
		}
		memcpy(lam_stage_rows(s, node, step, f->rows), f->data,
		       f->rows * f->width * sizeof(float));
	}
	return true;
}

bool lam_link_read(lam_link *l, lam_step *step, lam_err *err)
{
	*step = (lam_step){ 0 };
	if (l->from && l->from->line.count > l->context)
		return lam_fail(err, "%s: %zu tokens do not fit the context of %zu",
				l->from->dump->path, l->from->line.count, l->context);
	if (l->from)
		return read_ids(l, step, err) &&
		       (!step->tokens || lam_from_read(l->from, l->stage, step, err));
	return l->ids ? read_ids(l, step, err) : read_frames(l, step, err);
}

static bool write_frame(const lam_link *l, const lam_step *step, size_t n, size_t rows, size_t from,
			bool more, lam_err *err)
{
	const lam_node *node = &l->stage->model->nodes[n];
	lam_frame frame = {
		.tensor = node->label,
		.layer = node->layer,
		.model = l->model,
		.context = l->context,
		.position = from,
		.tokens = l->stage->ids + from,
		.token_count = step->position + step->tokens - from,
		.drafts = step->drafts,
		.continues = step->continues,
		.more = more,
		.rows = rows,
		.width = node->width,
		.data = lam_stage_rows(l->stage, node, step, rows),
	};
	return lam_stream_write(l->out, OUTPUT, &frame, err);
}

bool lam_link_write(lam_link *l, const lam_step *step, lam_err *err)
{
	const lam_stage *s = l->stage;
	size_t boundary = s->plan.end;
	if (!step->tokens)
		return lam_stream_end(l->out, OUTPUT, err);
	if (lam_stage_has_head(s))
		return !step->wanted ||
		       write_frame(l, step, boundary - 1, step->wanted,
				   l->all_logits ? step->position : l->line_start, false, err);
	for (size_t n = next_crossing(s, 0, boundary), next; n < boundary; n = next) {
		next = next_crossing(s, n + 1, boundary);
		if (!write_frame(l, step, n, step->tokens, step->position, next < boundary, err))
			return false;
	}
	return true;
}
