#include "cache/span.h"

enum direction { TO_STAGE, FROM_STAGE };

static size_t row_size(const lam_spans *all, size_t n)
{
	return all->stage->model->nodes[n].width * sizeof(float);
}

lam_part *lam_span_parts(const lam_spans *all, const lam_span *span, size_t page)
{
	lam_part *parts = lam_alloc(2 * (span->end_node - span->first_node) + 1, sizeof *parts);
	lam_part *next = parts;
	for (size_t n = span->first_node; n < span->end_node; n++) {
		const lam_placement *place = &all->stage->plan.places[n];
		size_t rows = LAM_PAGE * row_size(all, n);
		if (place->stores) {
			const lam_kv *kv = &all->stage->stores[place->store];
			*next++ = (lam_part){ kv->pages + page * kv->page_stride,
					      lam_kv_page_size(kv) };
		}
		if (all->kept[n])
			*next++ = (lam_part){ (uint8_t *)all->rows[n].data + page * rows, rows };
	}
	return parts;
}

/* What crosses a boundary either crossed the one before, at `first`, or was made since. */
static lam_crossing crossing_at(lam_spans *all, lam_crossing before, size_t first, size_t boundary)
{
	size_t candidates = before.count + boundary - first;
	lam_crossing c = { lam_arena_alloc(&all->arena, candidates, sizeof *c.nodes) };
	for (size_t i = 0; i < candidates; i++) {
		size_t n = i < before.count ? before.nodes[i] : first + i - before.count;
		if (lam_plan_crosses(&all->stage->plan, n, boundary))
			c.nodes[c.count++] = n;
	}
	return c;
}

void lam_spans_start(lam_spans *all, lam_stage *s)
{
	*all = (lam_spans){ s, .count = s->plan.by_layer ? (size_t)(s->end - s->first) : 1 };
	all->items = lam_arena_alloc(&all->arena, all->count, sizeof *all->items);
	all->rows = lam_arena_alloc(&all->arena, s->plan.end, sizeof *all->rows);
	all->kept = lam_arena_alloc(&all->arena, s->plan.end, sizeof *all->kept);
	for (size_t n = 0; n < s->plan.end; n++)
		all->kept[n] = lam_plan_passes(&s->plan, s->model, n);
	for (size_t i = 0; i < all->count; i++) {
		lam_span *span = &all->items[i];
		span->first = s->first + (int)i;
		span->end = s->plan.by_layer ? span->first + 1 : s->end;
		span->first_node = i ? span[-1].end_node : s->plan.first;
		span->end_node = lam_model_layer_start(s->model, span->end);
		span->in = i ? span[-1].out
			     : crossing_at(all, (lam_crossing){ 0 }, 0, span->first_node);
		span->out = crossing_at(all, span->in, span->first_node, span->end_node);
		for (size_t n = span->first_node; n < span->end_node; n++) {
			const lam_placement *place = &s->plan.places[n];
			span->body_size +=
				place->stores ? lam_kv_page_size(&s->stores[place->store]) : 0;
			span->body_size += all->kept[n] ? LAM_PAGE * row_size(all, n) : 0;
		}
	}
}

void lam_spans_stop(lam_spans *all)
{
	for (size_t n = 0; all->rows && n < all->stage->plan.end; n++)
		lam_pages_free(&all->rows[n]);
	lam_arena_free(&all->arena);
}

/* Moves the results that cross, of the nodes from `first` on, for `part` of a step. */
static void move_rows(const lam_spans *all, lam_crossing c, size_t first, const lam_step *step,
		      const lam_step *part, enum direction way)
{
	const lam_stage *s = all->stage;
	for (const size_t *n = c.nodes; n < c.nodes + c.count; n++)
		if (*n >= first) {
			size_t row = part->position - (*n < s->plan.first ? step->position : 0);
			void *staged = lam_stage_rows(s, &s->model->nodes[*n], part, part->tokens);
			void *kept = (uint8_t *)all->rows[*n].data + row * row_size(all, *n);
			memcpy(way == TO_STAGE ? staged : kept, way == TO_STAGE ? kept : staged,
			       part->tokens * row_size(all, *n));
		}
}

void lam_spans_begin(lam_spans *all, const lam_step *step)
{
	const lam_plan *plan = &all->stage->plan;
	size_t positions = lam_round_up(step->position + step->tokens, LAM_PAGE);
	for (size_t n = 0; n < plan->end; n++)
		if (all->kept[n])
			lam_pages_reserve(&all->rows[n],
					  (n < plan->first ? step->tokens : positions) *
						  row_size(all, n));
	move_rows(all, all->items->in, 0, step, step, FROM_STAGE);
}

bool lam_span_run(lam_spans *all, lam_span *span, const lam_step *step, size_t from, lam_err *err)
{
	size_t skipped = from - step->position;
	lam_step part = *step;
	part.position = from;
	part.tokens -= skipped;
	part.ids += skipped;
	part.wanted = LAM_MIN(part.wanted, part.tokens);
	span->reused += skipped;
	span->computed += part.tokens;
	if (!part.tokens)
		return true;

	move_rows(all, span->in, 0, step, &part, TO_STAGE);
	if (!lam_stage_run_layers(all->stage, &part, span->first, span->end, err))
		return false;
	if (span->end < all->stage->model->layers)
		move_rows(all, span->out, span->first_node, step, &part, FROM_STAGE);
	return true;
}

void lam_spans_end(lam_spans *all, const lam_step *step)
{
	if (!lam_stage_has_head(all->stage))
		move_rows(all, all->items[all->count - 1].out, 0, step, step, TO_STAGE);
}
