#include "cache/cache.h"

#include "cache/batch.h"
#include "cache/naming.h"
#include "cache/stamp.h"
#include "cache/tree.h"

_Static_assert((int)LAM_PAGE <= (int)LAM_MAX_MARKS, "an entry has a mark for each position");

enum {
	SMALL_MODEL = 16 << 20, /* bytes that are hashed in no time */
	LONG_STEP = 256,	/* tokens; beside two such steps, hashing costs a few percent */
	WORTH_A_PAGE = 16, /* tokens of a prompt that are saved at once, and not with its answer */
};

struct lam_cache {
	lam_shelf shelf;
	lam_spans spans;
	bool small, fits; /* the model's files; the stage's weights, in memory */
	bool open, named, hashed;
	lam_err trouble; /* once there is any, nothing more is written */

	lam_digest *marks; /* for each position (tree.h) */
	size_t length, capacity;
	size_t drafts; /* how many of the last positions may be taken back */
	size_t saved;  /* the positions before this one have been offered to the shelf */
	struct timespec line_time; /* when the last prompt began */
	bool continued;
	lam_pages body;
	lam_batch batch;
	uint64_t read; /* bytes */
};

lam_cache *lam_cache_open(const char *folder, lam_stage *stage, uint64_t memory, lam_err *err)
{
	lam_cache *c = lam_alloc(1, sizeof *c);
	if (!lam_shelf_start(&c->shelf, folder, err)) {
		lam_cache_close(c);
		return NULL;
	}
	c->open = lam_shelf_open(&c->shelf, true, &c->trouble);
	c->batch = (lam_batch){ &c->shelf, stage->compute->pool };
	lam_spans_start(&c->spans, stage);
	uint64_t size = 0;
	for (size_t i = 0; i < stage->model->source->file_count; i++)
		size += stage->model->source->files[i]->size;
	c->small = size <= SMALL_MODEL;
	c->fits = lam_spans_weight_size(&c->spans) <= memory;
	return c;
}

void lam_cache_close(lam_cache *c)
{
	if (!c)
		return;
	lam_shelf_stop(&c->shelf);
	lam_spans_stop(&c->spans);
	lam_pages_free(&c->body);
	free(c->marks);
	free(c);
}

/* Describes a page, up to `end`, that is about to be used. A page is of little use without those
 * before it, so of one line's pages the later count as older, and are evicted first. */
static lam_page turn_to(lam_cache *c, const lam_span *span, size_t page, size_t end)
{
	int64_t time = c->line_time.tv_sec * 1000000000 + c->line_time.tv_nsec - 1 - (int64_t)page;
	c->shelf.now = (struct timespec){ time / 1000000000, time % 1000000000 };
	return (lam_page){ span->weights, c->marks + page * LAM_PAGE,
			   LAM_MIN(end - page * LAM_PAGE, (size_t)LAM_PAGE), span->body_size };
}

static bool save_page(lam_cache *c, const lam_span *span, size_t index, size_t end)
{
	lam_page page = turn_to(c, span, index, end);
	lam_entry entry;
	if (c->shelf.damaged) /* where one body was damaged, others may be: reading drops them */
		lam_tree_read(&c->shelf, &page, 0, lam_pages_reserve(&c->body, page.size));
	return !lam_tree_lacks(&c->shelf, &page, &entry) ||
	       lam_batch_add(&c->batch, &entry, lam_span_parts(&c->spans, span, index),
			     &c->trouble);
}

static void save_until(lam_cache *c, size_t end)
{
	const lam_source *source = c->spans.stage->model->source;
	if (!c->named || c->trouble.text[0] || end <= c->saved)
		return;
	if (!lam_stamp_holds(source)) {
		lam_err_set(&c->trouble, "%s: has changed while in use", source->path);
		return;
	}
	for (size_t page = c->saved / LAM_PAGE; page * LAM_PAGE < end; page++)
		for (size_t i = 0; i < c->spans.count; i++)
			if (!save_page(c, &c->spans.items[i], page, end))
				return;
	lam_batch_write(&c->batch, &c->trouble);
	c->saved = end;
}

void lam_cache_save(lam_cache *c, const lam_step *step)
{
	if (!c)
		return;
	size_t sure = c->length - c->drafts;
	if (!step->tokens)
		save_until(c, c->length);
	else if (!step->continues && step->tokens - step->drafts >= WORTH_A_PAGE)
		save_until(c, sure);
	else
		save_until(c, sure / LAM_PAGE * LAM_PAGE);
}

/* Returns the position from which the span has yet to compute the step. */
static size_t restore(lam_cache *c, const lam_span *span, const lam_step *step)
{
	bool has_head = span->end == c->spans.stage->model->layers;
	size_t known = step->position, end = c->length - (has_head ? step->wanted : 0);
	while (known < end) {
		size_t index = known / LAM_PAGE;
		lam_page page = turn_to(c, span, index, end);
		uint8_t *body = lam_pages_reserve(&c->body, page.size);
		size_t found = lam_tree_read(&c->shelf, &page, known % LAM_PAGE, body);
		if (!found)
			break;
		lam_part *parts = lam_span_parts(&c->spans, span, index);
		for (const lam_part *part = parts; part->size; body += part++->size)
			memcpy(part->data, body, part->size);
		free(parts);
		c->read += page.size;
		known = index * LAM_PAGE + found;
		if (found < LAM_PAGE)
			break;
	}
	return known;
}

/* A later stage's input is the rows that it is given: someone may have edited them on the way. */
static void mark(lam_cache *c, const lam_step *step)
{
	const lam_stage *s = c->spans.stage;
	c->length = step->position + step->tokens;
	c->drafts = step->drafts;
	c->marks = lam_grow(c->marks, &c->capacity, c->length, sizeof *c->marks);
	lam_digest *marks = c->marks + step->position;
	for (size_t t = 0; t < step->tokens; t++)
		marks[t] = (lam_digest){ (uint64_t)step->ids[t] };
	for (size_t n = 0; n < s->plan.first; n++) {
		const lam_node *node = &s->model->nodes[n];
		for (size_t t = 0; lam_plan_crosses(&s->plan, n, s->plan.first) && t < step->tokens;
		     t++)
			lam_digest_add(&marks[t], lam_stage_rows(s, node, step, step->tokens - t),
				       node->width * sizeof(float));
	}
	for (size_t p = LAM_MAX(step->position, 1u); p < c->length; p++)
		c->marks[p] = lam_digest_join(c->marks[p - 1], c->marks[p]);
}

static void name(lam_cache *c, const lam_step *step)
{
	bool hash = c->fits && (c->small || c->spans.stage->plan.by_layer ||
				(step->continues && step->tokens >= LONG_STEP));
	if (!c->open || c->hashed || (c->named && !hash))
		return;
	c->shelf.now = c->line_time;
	c->named = lam_spans_name(&c->spans, &c->shelf, hash);
	c->hashed = hash;
	c->saved = 0; /* the names may be new */
}

bool lam_cache_run(lam_cache *c, const lam_step *step, lam_err *err)
{
	if (step->position < c->length - c->drafts)
		save_until(c, c->length - c->drafts);
	c->saved = LAM_MIN(c->saved, step->position);

	/* While an answer is being made, to look each token up would only slow it. */
	bool prompt = step->position == 0 || step->tokens > step->drafts + 1;
	if (prompt && !c->continued)
		clock_gettime(CLOCK_REALTIME, &c->line_time);
	c->continued = step->continues;
	if (prompt)
		name(c, step);

	mark(c, step);
	lam_spans_begin(&c->spans, step);
	for (lam_span *span = c->spans.items; span < c->spans.items + c->spans.count; span++)
		if (!lam_span_run(&c->spans, span, step,
				  prompt && c->named ? restore(c, span, step) : step->position,
				  err))
			return false;
	lam_spans_end(&c->spans, step);
	return true;
}

void lam_cache_report(const lam_cache *c, void (*say)(const char *format, ...))
{
	if (!c)
		return;
	const lam_stage *stage = c->spans.stage;
	const lam_span *end = c->spans.items + c->spans.count;
	for (const lam_span *span = c->spans.items, *next; span < end; span = next) {
		for (next = span + 1; next < end && next->computed == span->computed;)
			next++;
		say("layers %d:%d: cache: %zu tokens reused, %zu computed", span->first,
		    next[-1].end, span->reused, span->computed);
	}
	say("layers %d:%d: cache: %.1f MB read, %.1f MB written, %.1f MB of weights hashed, "
	    "%zu damaged entries dropped",
	    stage->first, stage->end, 1e-6 * (double)c->read, 1e-6 * (double)c->batch.written,
	    1e-6 * (double)c->spans.hashed, c->shelf.damaged);
	if (c->trouble.text[0])
		say("layers %d:%d: cache: stopped writing: %s", stage->first, stage->end,
		    c->trouble.text);
	else if (!c->named && c->length)
		say("layers %d:%d: cache: not used: %s could change unnoticed", stage->first,
		    stage->end, stage->model->source->path);
}
