#include "model/budget.h"

#include "base/machine.h"
#include "model/footprint.h"

enum {
	MIB = 1 << 20,
	CODE = 6 * MIB,	    /* with its libraries, and small buffers that are not counted */
	THREAD = MIB / 2,   /* its stack and its scratch space */
	KEY = 512,	    /* what the policies and the store know of an expert */
	OTHERS = 32 * MIB,  /* the least that is left to the rest of a pipeline */
	LEAST_LENGTH = 256, /* a bound must allow this many positions */
	LEAST_BATCH = 24,   /* and steps of this many tokens, as drafts make them */
	DECODE_SLOTS = 4,   /* enough to keep the disk busy: they come before other weights */
	PREFILL_SLOTS = 16,
	LONG_STEP = 256, /* tokens */
};

static size_t less(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

static size_t choose_bound(const lam_budget *b)
{
	if (b->options.own != LAM_NO_BOUND)
		return b->options.own;
	uint64_t all = b->options.shared;
	if (all == LAM_NO_BOUND) {
		all = lam_usable_memory();
		all = less(all, LAM_MAX(all / 10, (uint64_t)OTHERS));
	}
	return (size_t)((double)LAM_MIN(all, UINT64_C(1) << 60) * b->share);
}

static void survey_experts(lam_budget *b)
{
	const lam_stage *s = b->stage;
	b->shape = (lam_store_shape){ lam_rules[b->options.policy], s->first, s->end - s->first,
				      .threads = (int)b->options.io_threads };
	for (size_t n = s->plan.first; n < s->plan.end; n++) {
		const lam_node *node = &s->model->nodes[n];
		for (uint32_t e = 0; node->op == &lam_op_experts && e < node->settings->experts;
		     e++) {
			lam_expert expert = lam_expert_of(node, e);
			size_t room = lam_expert_room(&expert);
			b->shape.buffer_size = LAM_MAX(b->shape.buffer_size, room);
			b->shape.experts = LAM_MAX(b->shape.experts, (size_t)e + 1);
			b->shape.guesses =
				LAM_MIN((size_t)b->options.guesses, node->settings->experts_used);
			b->expert_count++;
		}
	}
}

void lam_budget_start(lam_budget *b, lam_stage *s)
{
	b->stage = s;
	b->mapped = lam_weights_size(s->model, s->plan.first, s->plan.end);
	b->share = (double)b->mapped / (double)lam_weights_size(s->model, 0, s->model->count);
	b->bound = choose_bound(b);
	survey_experts(b);
	for (size_t n = 0; n < s->plan.end; n++)
		if (lam_plan_passes(&s->plan, s->model, n))
			b->passed += s->model->nodes[n].width * sizeof(float);
	lam_residence_start(&b->residence, s);
	size_t threads = (size_t)lam_pool_size(s->compute->pool);
	b->base = CODE + threads * THREAD + b->expert_count * KEY;
	if (lam_budget_is_given(&b->options)) {
		lam_stage_unmap(s);
		b->base += lam_round_up(lam_own_memory("RssAnon:"), MIB);
		b->peak = lam_own_memory("VmHWM:");
		b->mapped = lam_mapped_footprint(s);
	}
}

void lam_budget_stop(lam_budget *b)
{
	lam_store_stop(b->stage->store);
	lam_residence_stop(&b->residence);
}

static size_t arena_size(const lam_budget *b, size_t slots)
{
	return b->expert_count ? lam_pages_cost((slots + b->shape.guesses) * b->shape.buffer_size)
			       : 0;
}

/* The layer cache has a page at hand, and keeps the rows that pass between stages. */
static size_t set_aside(const lam_budget *b, const lam_step *step)
{
	const lam_stage *s = b->stage;
	size_t rows = step->position + step->tokens + 2 * LAM_PAGE;
	size_t cache = b->cached ? s->page_size + rows * b->passed : 0;
	return b->base + cache + lam_step_footprint(s, step);
}

/* What is left for the weights. */
static size_t room_in(const lam_budget *b, const lam_step *step)
{
	return less(b->bound, set_aside(b, step));
}

static size_t least_for_weights(const lam_budget *b)
{
	size_t least = b->residence.least + arena_size(b, 1);
	return b->streams ? least : LAM_MIN(least, b->mapped);
}

bool lam_budget_check(const lam_budget *b, lam_step step, lam_err *err)
{
	if (!lam_budget_is_given(&b->options))
		return true;
	size_t length = step.position + step.tokens;
	/* So the bound that a short prompt is told of also does for its answer, drafts included. */
	lam_step usual = { LAM_MAX(length, (size_t)LEAST_LENGTH) - LEAST_BATCH, LEAST_BATCH,
			   .wanted = LEAST_BATCH };
	size_t own = set_aside(b, &step), least = set_aside(b, &usual);
	least = LAM_MAX(own, least) + least_for_weights(b);
	least = LAM_MAX(least, b->peak);
	if (least <= b->bound)
		return true;
	/* One more, since the next run may start a little larger. */
	double share = b->options.own == LAM_NO_BOUND ? b->share : 1;
	least = lam_ceil_div((size_t)((double)least / share), MIB) + 1;
	return lam_fail(err, "%s: --mem must be at least %zuM for a sequence of %zu tokens",
			b->stage->model->source->path, least, length);
}

/* The line's last step, if it goes so many tokens at a time. */
static lam_step last_step(const lam_step *line, size_t tokens)
{
	tokens = LAM_MIN(line->tokens, LAM_MAX(tokens, line->drafts + 1));
	return (lam_step){ line->position + line->tokens - tokens, tokens,
			   .wanted = LAM_MIN(line->wanted, tokens) };
}

bool lam_budget_batch(const lam_budget *b, const lam_step *line, size_t usual, size_t most,
		      size_t *tokens, lam_err *err)
{
	lam_step step = last_step(line, usual), least = last_step(line, LEAST_BATCH);
	*tokens = usual;
	if (!lam_budget_check(b, least, err))
		return false;
	if (line->tokens <= LEAST_BATCH || (!b->streams && b->mapped <= room_in(b, &step)))
		return true;

	/* Each step reads whatever is not held, so a long one is worth much of the room. */
	size_t room = room_in(b, &least);
	size_t kept = LAM_MIN(b->residence.costs[0] + arena_size(b, PREFILL_SLOTS), room / 2);
	kept = LAM_MAX(kept, least_for_weights(b));
	for (size_t parts = lam_ceil_div(line->tokens, most);; parts += 1 + parts / 8) {
		*tokens = LAM_MAX(lam_ceil_div(line->tokens, parts), (size_t)LEAST_BATCH);
		step = last_step(line, *tokens);
		if (*tokens == LEAST_BATCH || room_in(b, &step) >= kept)
			return true;
	}
}

static bool start_streaming(lam_budget *b, lam_err *err)
{
	lam_stage *s = b->stage;
	lam_stage_unmap(s);
	b->streams = true;
	s->preference = (float)b->options.preference;
	return !b->expert_count || (s->store = lam_store_start(&b->shape, err));
}

static size_t slots_in(const lam_budget *b, size_t room, size_t tokens)
{
	size_t slots = LAM_MIN(room / b->shape.buffer_size, b->expert_count);
	while (slots > 1 && arena_size(b, slots) > room)
		slots--;
	/* A prompt needs one layer's. Fresh memory is better cleared later, while the CPUs are
	 * idle. */
	if (tokens >= LONG_STEP)
		slots = LAM_MIN(slots, LAM_MAX(lam_store_slots(b->stage->store), b->shape.experts));
	return LAM_MAX(slots, 1u);
}

/* The slots shrink before anything else may grow. */
static bool share_room(lam_budget *b, size_t room, size_t tokens, lam_err *err)
{
	lam_stage *s = b->stage;
	lam_residence *r = &b->residence;
	size_t first = lam_residence_choose(r, less(room, arena_size(b, DECODE_SLOTS)));
	s->guesses = first == 0 ? b->shape.guesses : 0;
	if (s->store) {
		size_t slots = slots_in(b, less(room, r->costs[first]), tokens);
		if (slots != lam_store_slots(s->store) && !lam_store_resize(s->store, slots, err))
			return false;
	}
	return lam_residence_hold(r, first, err);
}

bool lam_budget_fit(lam_budget *b, const lam_step *step, lam_err *err)
{
	if (!lam_budget_check(b, *step, err))
		return false;
	size_t tokens = LAM_MAX(step->tokens, b->sizes.tokens);
	b->sizes = (lam_step){ less(step->position + step->tokens, tokens), tokens,
			       .wanted = LAM_MAX(step->wanted, b->sizes.wanted) };
	size_t room = room_in(b, &b->sizes);
	if (!b->streams && b->mapped <= room)
		return true;

	if (room < least_for_weights(b) || tokens > LAM_MAX(step->tokens, (size_t)LEAST_BATCH)) {
		lam_stage_trim(b->stage);
		b->sizes = *step;
		room = room_in(b, step);
		if (!b->streams && b->mapped <= room)
			return true;
	}
	return (b->streams || start_streaming(b, err)) && share_room(b, room, step->tokens, err);
}

void lam_budget_report(const lam_budget *b, void (*say)(const char *format, ...))
{
	const lam_stage *stage = b->stage;
	if (b->streams)
		say("layers %d:%d: memory: bound %.1f MiB, %.1f MiB of other weights held, read in "
		    "%.3f s",
		    stage->first, stage->end, (double)b->bound / MIB,
		    (double)b->residence.sizes[b->residence.first_held] / MIB,
		    b->residence.seconds);
	if (!stage->store)
		return;
	lam_store_stats s = lam_store_report(stage->store);
	say("layers %d:%d: experts: %zu slots for %zu, %zu hits, %zu misses, %zu of them "
	    "prefetched, %zu wasted prefetches, %llu bytes read, %.3f s waiting",
	    stage->first, stage->end, lam_store_slots(stage->store), b->expert_count, s.hits,
	    s.misses, s.prefetched, s.wasted, (unsigned long long)s.reads.bytes, s.reads.waited);
}
