#include "experts/trace.h"

#include <ctype.h>
#include <math.h>

#include "base/utf8.h"
#include "formats/json.h"
#include "formats/mistakes.h"

void lam_routing_add(lam_routing *t, const uint32_t *experts, size_t count)
{
	t->chosen = lam_grow(t->chosen, &t->chosen_capacity, t->count + count, sizeof *t->chosen);
	for (size_t i = 0; i < count; i++) {
		t->chosen[t->count++] = experts[i];
		t->experts = LAM_MAX(t->experts, (size_t)experts[i] + 1);
	}
	t->ends = lam_grow(t->ends, &t->ends_capacity, t->visits + 1, sizeof *t->ends);
	t->ends[t->visits++] = t->count;
}

void lam_routing_free(lam_routing *t)
{
	free(t->chosen);
	free(t->ends);
	*t = (lam_routing){ 0 };
}

static bool add_layer(lam_routing *t, const json_t *ids, lam_err *err)
{
	uint32_t experts[LAM_MAX_EXPERTS];
	bool seen[LAM_MAX_EXPERTS] = { 0 };
	size_t count = 0;
	if (!json_is_array(ids))
		return lam_fail(err, "a layer is not a list of experts");
	for (const json_t *id; (id = json_array_get(ids, count));) {
		double number = json_is_number(id) ? json_number_value(id) : -1;
		if (number < 0 || number >= LAM_MAX_EXPERTS || number != floor(number))
			return lam_fail(err, "an expert is not a whole number from 0 to %d",
					LAM_MAX_EXPERTS - 1);
		uint32_t expert = (uint32_t)number;
		if (seen[expert])
			return lam_fail(err, "a layer names expert %u twice", expert);
		seen[expert] = true;
		experts[count++] = expert;
	}
	lam_routing_add(t, experts, count);
	return true;
}

static bool add_token(lam_routing *t, const json_t *layers, lam_err *err)
{
	size_t count = json_array_size(layers);
	if (!count)
		return lam_fail(err, "no list of \"layers\"");
	if (count > LAM_MAX_TRACE_LAYERS)
		return lam_fail(err, "more than %d layers", LAM_MAX_TRACE_LAYERS);
	if (t->visits && count != t->layers)
		return lam_fail(err, "%zu layers, where earlier lines have %zu", count, t->layers);
	t->layers = count;
	for (size_t i = 0; i < count; i++)
		if (!add_layer(t, json_array_get(layers, i), err))
			return false;
	return true;
}

/* Takes the JSON value at the start, on however many lines, and says how long it was. */
static bool add_value(lam_routing *t, lam_str text, size_t *length, lam_err *err)
{
	json_error_t error;
	json_t *token = json_loadb(text.data, LAM_MIN(text.size, (size_t)LAM_MAX_TRACE_TOKEN),
				   JSON_DISABLE_EOF_CHECK, &error);
	*length = (size_t)error.position;
	if (!token)
		return *length < LAM_MAX_TRACE_TOKEN
			       ? lam_fail(err, "bad JSON: %s", error.text)
			       : lam_fail(err, "longer than %d bytes", LAM_MAX_TRACE_TOKEN);
	bool ok = add_token(t, json_object_get(token, "layers"), err);
	json_decref(token);
	return ok;
}

static size_t line_at(lam_str text, size_t at)
{
	size_t line = 1;
	while (at--)
		line += text.data[at] == '\n';
	return line;
}

static bool parse(lam_str text, lam_routing *t, lam_err *err)
{
	if (lam_mistaken_file(text))
		return lam_fail(err, "%s", lam_mistaken_file(text));
	text = lam_str_without_bom(text);
	for (size_t at = 0, length; at < text.size; at += length) {
		length = 1;
		if (!isspace((unsigned char)text.data[at]) &&
		    !add_value(t, (lam_str){ text.data + at, text.size - at }, &length, err))
			return lam_fail_within(err, "line %zu", line_at(text, at));
	}
	return t->count || lam_fail(err, "holds no routes");
}

static bool starts_as_json(const lam_file *file)
{
	lam_str text = lam_str_trim_start(lam_str_without_bom(lam_file_bytes(file)));
	return !text.size || *text.data == '{';
}

bool lam_routing_read(const char *path, lam_routing *t, lam_err *err)
{
	*t = (lam_routing){ 0 };
	lam_file *file = lam_file_open_warily(path, LAM_MAX_TRACE_TOKEN, starts_as_json, err);
	if (!file)
		return false;
	bool ok = parse(lam_file_bytes(file), t, err);
	if (!ok) {
		lam_err_prefix(err, "%s", file->path);
		lam_routing_free(t);
	}
	lam_file_close(file);
	return ok;
}

void lam_routing_write(const lam_routing *layers, size_t count, size_t first, size_t tokens,
		       FILE *out)
{
	for (size_t t = 0; t < tokens; t++) {
		fprintf(out, "{\"tok\": %zu, \"layers\": [", first + t);
		for (const lam_routing *layer = layers; layer < layers + count; layer++) {
			size_t chosen = 0;
			const uint32_t *experts =
				layer->visits ? lam_routing_visit(layer, t, &chosen) : NULL;
			fputs(layer == layers ? "[" : ", [", out);
			for (size_t i = 0; i < chosen; i++)
				fprintf(out, "%s%u", i ? ", " : "", experts[i]);
			fputc(']', out);
		}
		fputs("]}\n", out);
	}
}
