/* json.c: a report for programs. JSON has no infinity or NaN, so these are null. */
#include "formats/json.h"

#include <math.h>

#include "compare/report.h"

static json_t *string(const char *text)
{
	return lam_json_string(lam_str_of(text));
}

static json_t *count(size_t n)
{
	return json_integer((json_int_t)n);
}

static json_t *sides(const size_t counts[2])
{
	return json_pack("{so so}", "a", count(counts[0]), "b", count(counts[1]));
}

static json_t *cell_json(const lam_cell *cell, const lam_row_mark *row)
{
	return json_pack(
		"{so si so so so so so so so ss so so ss*}", "step", count(row->step), "layer",
		cell->layer, "label", string(lam_cell_name(cell)), "position", count(row->position),
		"error", lam_json_real(row->error), "max_abs", lam_json_real(cell->gap.max_abs),
		"l2", lam_json_real(sqrt(cell->gap.squares)), "rows", count(cell->rows), "bad_rows",
		count(cell->bad_rows), "standing", lam_standing_names[cell->standing], "nan",
		sides(cell->gap.nans), "inf", sides(cell->gap.infinities), "shapes", cell->shapes);
}

static json_t *top_json(const lam_top *top, const char *index, const char *value)
{
	json_t *list = json_array();
	for (size_t i = 0; i < top->count; i++)
		json_array_append_new(list, json_pack("{so so}", index, count(top->items[i].index),
						      value, lam_json_real(top->items[i].value)));
	return list;
}

static json_t *with_spread(json_t *object, const lam_spread *spread)
{
	json_object_set_new(object, "worst_rows", top_json(&spread->rows, "position", "error"));
	json_object_set_new(object, "worst_heads", top_json(&spread->heads, "head", "share"));
	json_object_set_new(object, "worst_channels",
			    top_json(&spread->channels, "channel", "share"));
	return object;
}

static json_t *findings_json(const lam_report *report)
{
	json_t *list = json_array();
	for (size_t i = 0; i < report->finding_count; i++) {
		const lam_finding *f = &report->findings[i];
		json_t *layers = json_array();
		for (size_t k = 0; k < f->layer_count; k++)
			json_array_append_new(layers, json_integer(f->layers[k]));
		json_t *finding = json_pack(
			"{si ss ss so so so so ss so}", "layer", f->layers[0], "label", f->label,
			"cause", f->cause, "detail", string(f->detail), "error_before",
			lam_json_real(f->before), "error_after", lam_json_real(f->after), "layers",
			layers, "seen_at", f->seen, "position", count(f->position));
		json_array_append_new(list, with_spread(finding, &f->spread));
	}
	return list;
}

static json_t *layers_json(const lam_report *report)
{
	json_t *list = json_array();
	for (size_t i = 0; i < report->cell_count;) {
		lam_layer_summary layer = lam_report_layer(report, i);
		json_t *source = layer.source ? string(lam_cell_name(layer.source)) : json_null();
		json_array_append_new(
			list,
			json_pack("{si so so so so so}", "layer", layer.worst->layer, "checkpoints",
				  count(layer.count), "diverged", count(layer.diverged), "error",
				  lam_json_real(layer.worst->worst.error), "label",
				  string(lam_cell_name(layer.worst)), "introduced_at", source));
		i += layer.count;
	}
	return list;
}

static json_t *cells_json(const lam_report *report, int layer)
{
	json_t *list = json_array();
	const lam_cell *worst[LAM_WORST_CELLS];
	size_t n = layer < 0 ? lam_report_worst(report, worst) : report->cell_count;
	for (size_t i = 0; i < n; i++) {
		const lam_cell *cell = layer < 0 ? worst[i] : &report->cells[i];
		if (layer < 0 || cell->layer == layer)
			json_array_append_new(list, cell_json(cell, &cell->worst));
	}
	return list;
}

void lam_report_json(const lam_report *report, int layer, FILE *out)
{
	const lam_cell *first = report->first;
	lam_gap total = lam_report_total(report);
	json_t *notes = json_array();
	for (size_t i = 0; i < report->notes.count; i++)
		json_array_append_new(notes, string(report->notes.items[i]));
	json_t *counts = json_pack(
		"{so so so so so}", "matched", count(report->matched), "only_in_a",
		count(report->only_in[0]), "only_in_b", count(report->only_in[1]), "shape_mismatch",
		count(report->misshapen), "rows_not_compared", count(report->rows_not_compared));
	json_t *all = json_pack(
		"{ss so so* ss* so so so so so so so so*}", "verdict", lam_report_verdict(report),
		"first",
		first ? with_spread(cell_json(first, &first->first), &report->spread) : json_null(),
		"findings", report->replayed ? findings_json(report) : NULL, "rounding",
		report->rounding, "threshold", lam_json_real(report->threshold), "counts", counts,
		"nan", sides(total.nans), "inf", sides(total.infinities), "notes", notes, "worst",
		cells_json(report, -1), "layers", layers_json(report), "chain",
		layer >= 0 ? cells_json(report, layer) : NULL);
	json_dumpf(all, out, JSON_REAL_PRECISION(6) | lam_json_style(out));
	fputc('\n', out);
	json_decref(all);
}
