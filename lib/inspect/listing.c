/* listing.c: all the metadata and all the tensors, as text or as JSON. A header can be
 * large, so JSON too is printed item by item. */
#include <inttypes.h>

#include "inspect/inspect.h"
#include "show/number.h"

enum { ITEMS_SHOWN = 8, KEY_COLUMN = 42 };

static void print_number(FILE *out, const lam_gguf_value *v, size_t i)
{
	const lam_type *type = lam_gguf_item_type(v->type);
	char text[LAM_NUMBER_SIZE];
	if (v->type == LAM_GGUF_BOOL)
		fputs(v->items[i] ? "true" : "false", out);
	else
		fwrite(text, 1, lam_format_value(type, v->items + i * type->bytes, text), out);
}

void lam_print_value(FILE *out, const lam_gguf_value *v, bool terminal)
{
	const uint8_t *cursor = v->items;
	for (size_t i = 0; i < v->count; i++) {
		if (v->type != LAM_GGUF_STRING) {
			print_number(out, v, i);
		} else {
			lam_str text = lam_gguf_next_string(&cursor);
			if (terminal)
				lam_str_print_lines(out, text);
			else
				fwrite(text.data, 1, text.size, out);
		}
		fputc('\n', out);
	}
}

static void print_column(FILE *out, lam_str text)
{
	lam_str_print(out, text);
	fprintf(out, "%*s", KEY_COLUMN + 1 - (int)LAM_MIN(text.size, (size_t)KEY_COLUMN), "");
}

static void print_items(FILE *out, const lam_gguf_value *v)
{
	const uint8_t *cursor = v->items;
	for (size_t i = 0; i < LAM_MIN(v->count, (size_t)ITEMS_SHOWN); i++) {
		fputs(i ? ", " : "", out);
		if (v->type != LAM_GGUF_STRING) {
			print_number(out, v, i);
		} else {
			fputc('"', out);
			lam_str_print(out, lam_gguf_next_string(&cursor));
			fputc('"', out);
		}
	}
	fputs(v->count > ITEMS_SHOWN ? ", ...\n" : "\n", out);
}

void lam_print_metadata(FILE *out, const lam_source *source)
{
	for (size_t i = 0; source->gguf && i < source->gguf->count; i++) {
		const lam_gguf_value *v = &source->gguf->values[i];
		char type[48];
		snprintf(type, sizeof type, v->is_array ? "%s[%zu]" : "%s",
			 lam_gguf_type_name(v->type), v->count);
		print_column(out, v->key);
		fprintf(out, "%-15s", type);
		print_items(out, v);
	}
}

void lam_print_tensors(FILE *out, const lam_source *source)
{
	for (size_t i = 0; i < source->count; i++) {
		const lam_tensor *t = &source->tensors[i];
		print_column(out, lam_str_of(t->name));
		fprintf(out, "%-8s %-18s %11zu bytes", t->type->name,
			lam_shape_text_of(t->shape, t->rank).text, lam_tensor_size(t));
		if (t->data)
			fprintf(out, " at %" PRIu64, t->offset);
		fputc('\n', out);
	}
}

/* Takes the value over. */
static void dump(FILE *out, size_t style, json_t *value)
{
	json_dumpf(value, out, style);
	json_decref(value);
}

void lam_print_value_json(FILE *out, const lam_gguf_value *v)
{
	const uint8_t *cursor = v->items;
	size_t style = lam_json_style(out);
	fputs(v->is_array ? "[" : "", out);
	for (size_t i = 0; i < v->count; i++) {
		fputs(i ? ", " : "", out);
		if (v->type == LAM_GGUF_STRING)
			dump(out, style, lam_json_string(lam_gguf_next_string(&cursor)));
		else if (lam_gguf_item_type(v->type)->kind == LAM_FLOAT)
			dump(out, style, lam_json_real(lam_gguf_number(v, i)));
		else
			print_number(out, v, i);
	}
	fputs(v->is_array ? "]" : "", out);
}

static void print_metadata_json(FILE *out, const lam_gguf *gguf)
{
	fputs(",\n  \"metadata\": {", out);
	for (size_t i = 0; gguf && i < gguf->count; i++) {
		fputs(i ? ",\n    " : "\n    ", out);
		dump(out, lam_json_style(out), lam_json_string(gguf->values[i].key));
		fputs(": ", out);
		lam_print_value_json(out, &gguf->values[i]);
	}
	fputs("\n  }", out);
}

static json_t *json_of_tensor(const lam_tensor *t)
{
	return json_pack("{so ss so sI so so}", "name", lam_json_string(lam_str_of(t->name)),
			 "type", t->type->name, "shape", lam_json_sizes(t->shape, t->rank), "bytes",
			 (json_int_t)lam_tensor_size(t), "file",
			 t->data ? lam_json_string(lam_str_of(t->file->path)) : json_null(),
			 "offset", t->data ? json_integer((json_int_t)t->offset) : json_null());
}

static void print_tensors_json(FILE *out, const lam_source *source)
{
	fputs(",\n  \"tensors\": [", out);
	for (size_t i = 0; i < source->count; i++) {
		fputs(i ? ",\n    " : "\n    ", out);
		dump(out, lam_json_style(out), json_of_tensor(&source->tensors[i]));
	}
	fputs("\n  ]", out);
}

void lam_print_json(FILE *out, const lam_subject *subject, bool metadata, bool tensors)
{
	json_t *summary = lam_inspect_summary(subject), *value;
	const char *key, *before = "{";
	json_object_foreach (summary, key, value) {
		fprintf(out, "%s\n  \"%s\": ", before, key);
		dump(out, lam_json_style(out), json_incref(value));
		before = ",";
	}
	json_decref(summary);
	if (metadata)
		print_metadata_json(out, subject->source->gguf);
	if (tensors)
		print_tensors_json(out, subject->source);
	fputs("\n}\n", out);
}
