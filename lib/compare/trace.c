/* trace.c: a dump's tensors, named and sorted into series. */
#include "compare/trace.h"

#include "base/str.h"

int lam_checkpoint_order(const lam_checkpoint *a, const lam_checkpoint *b)
{
	if (a->label.gradient != b->label.gradient)
		return a->label.gradient - b->label.gradient;
	if (a->layer != b->layer)
		return (a->layer > b->layer) - (a->layer < b->layer);
	return strcmp(a->label.name, b->label.name);
}

static int by_series(const void *left, const void *right)
{
	const lam_checkpoint *a = left, *b = right;
	int order = lam_checkpoint_order(a, b);
	if (order || a->step != b->step)
		return order ? order : (a->step > b->step) - (a->step < b->step);
	return strverscmp(a->label.full, b->label.full);
}

static int as_written(const void *left, const void *right)
{
	const lam_checkpoint *a = left, *b = right;
	return strverscmp(a->tensor->name, b->tensor->name);
}

/* Any other container, such as a saved stream, is one step. */
static lam_checkpoint name_checkpoint(const lam_tensor *tensor, const lam_label_map *map)
{
	lam_dump_name name;
	if (lam_dump_name_parse(tensor->name, &name))
		return (lam_checkpoint){ tensor, name.step, .layer = name.layer,
					 .label = lam_label_of(name.full, map) };
	return (lam_checkpoint){ tensor, .label = lam_label_of(tensor->name, map),
				 .layer = strcmp(tensor->name, "logits") ? 0 : LAM_HEAD_LAYER };
}

/* An unknown label with a number runs after the known one whose number comes before it. */
static void rank_unknown_labels(lam_trace *trace)
{
	qsort(trace->items, trace->count, sizeof *trace->items, as_written);
	for (size_t i = 1; i < trace->count; i++) {
		lam_checkpoint *c = &trace->items[i], *before = c - 1;
		if (c->label.known || c->label.rank != 1 || c->layer != before->layer ||
		    c->step != before->step)
			continue;
		c->label.rank = before->label.rank | 1;
		c->label.stage = before->label.stage | 1;
	}
}

/* Two tensors of one step may have the same label, under different numbers. */
static void number_repeats(lam_trace *trace)
{
	qsort(trace->items, trace->count, sizeof *trace->items, by_series);
	for (size_t i = 1, first = 0; i < trace->count; i++) {
		lam_checkpoint *c = &trace->items[i];
		if (c->step != trace->items[first].step ||
		    lam_checkpoint_order(c, &trace->items[first]))
			first = i;
		else
			c->label.name = lam_arena_format(&trace->source->arena, "%s#%zu",
							 c->label.name, i - first + 1);
	}
	qsort(trace->items, trace->count, sizeof *trace->items, by_series);
}

bool lam_trace_open(lam_trace *trace, const char *path, const lam_label_map *map, lam_err *err)
{
	*trace = (lam_trace){ lam_source_open(path, err) };
	if (!trace->source || !lam_source_need_tensors(trace->source, err))
		return false;
	trace->count = trace->source->count;
	trace->items = lam_alloc(trace->count, sizeof *trace->items);
	for (size_t i = 0; i < trace->count; i++) {
		const lam_tensor *tensor = &trace->source->tensors[i];
		if (!lam_tensor_may_read(tensor, tensor->count, err))
			return false;
		trace->items[i] = name_checkpoint(tensor, map);
		if (trace->items[i].layer < LAM_HEAD_LAYER)
			trace->last_layer = LAM_MAX(trace->last_layer, trace->items[i].layer);
	}
	rank_unknown_labels(trace);
	number_repeats(trace);
	return true;
}

void lam_trace_close(lam_trace *trace)
{
	lam_source_close(trace->source);
	free(trace->items);
	free(trace->steps);
}

lam_series lam_trace_series(const lam_trace *trace, size_t index)
{
	lam_series series = { trace->items + index };
	while (index + series.count < trace->count &&
	       lam_checkpoint_order(series.items, series.items + series.count) == 0)
		series.count++;
	return series;
}

lam_series lam_trace_find(const lam_trace *trace, int layer, const char *label)
{
	const lam_checkpoint key = { .layer = layer, .label.name = label };
	size_t low = 0;
	for (size_t high = trace->count; low < high;) {
		size_t middle = (low + high) / 2;
		if (lam_checkpoint_order(&trace->items[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	bool found = low < trace->count && lam_checkpoint_order(&trace->items[low], &key) == 0;
	return found ? lam_trace_series(trace, low) : (lam_series){ trace->items };
}
