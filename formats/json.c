#include "formats/json.h"

#include <ctype.h>
#include <math.h>
#include <unistd.h>

#include "base/buffer.h"
#include "formats/mistakes.h"

/* A value takes jansson about 150 bytes. It is enough for a header of 250,000 tensors. */
enum { MAX_VALUES = 1 << 21, MAX_DEPTH = 1000 };

static void *allocate(size_t size)
{
	return lam_resize(NULL, size, 1);
}

/* Short of memory, jansson would call a sound file bad, or leave values out of a report. */
__attribute__((constructor)) static void share_allocator(void)
{
	json_set_alloc_funcs(allocate, free);
}

static bool is_bare(char c)
{
	return isalnum((uint8_t)c) || c == '+' || c == '-' || c == '.';
}

/* The size of the string, the bare word or number, or else the one byte that a text starts with. */
static size_t token_size(lam_str text)
{
	size_t n = 1;
	if (*text.data == '"') {
		while (n < text.size && text.data[n] != '"')
			n += 1 + (text.data[n] == '\\');
		return LAM_MIN(n + 1, text.size);
	}
	for (n = 0; n < text.size && is_bare(text.data[n]);)
		n++;
	return LAM_MAX(n, 1);
}

static bool overflows(lam_str token)
{
	static const char largest[] = "9223372036854775807";
	lam_str digits = lam_str_from(token, *token.data == '-');
	for (size_t i = 0; i < digits.size; i++)
		if (!isdigit((uint8_t)digits.data[i]))
			return false;
	return digits.size == strlen(largest) ? memcmp(digits.data, largest, digits.size) > 0
					      : digits.size > strlen(largest);
}

/* Python writes what jansson refuses: NaN, Infinity, and in transformers 10^30 for "no limit".
 * Where there are any, `out` gets a copy of the text with those respelled. The limits are checked
 * on the way, since jansson would first build all that comes before. */
static bool respell(lam_str text, lam_buffer *out, lam_err *err)
{
	size_t values = 0, depth = 0, copied = 0;
	for (size_t at = 0; at < text.size;) {
		lam_str token = { text.data + at, token_size(lam_str_from(text, at)) };
		bool opens = *token.data == '[' || *token.data == '{';
		bool unreal = lam_str_is(token, "NaN") || lam_str_is(token, "Infinity") ||
			      lam_str_is(token, "-Infinity");
		if ((values += opens || *token.data == ',') > MAX_VALUES)
			return lam_fail(err, "more than %d values of JSON", MAX_VALUES);
		if ((depth += opens) > MAX_DEPTH)
			return lam_fail(err, "JSON that nests more than %d deep", MAX_DEPTH);
		depth -= depth && (*token.data == ']' || *token.data == '}');
		at += token.size;
		if (unreal || overflows(token)) {
			lam_buffer_add(out, lam_str_part(text, copied, at - token.size));
			lam_buffer_add(out, lam_str_of(unreal ? "\"" : ""));
			lam_buffer_add(out, token);
			lam_buffer_add(out, lam_str_of(unreal ? "\"" : ".0"));
			copied = at;
		}
	}
	if (copied)
		lam_buffer_add(out, lam_str_from(text, copied));
	return true;
}

static json_t *parse(lam_str text, lam_err *err)
{
	lam_buffer plain = { 0 };
	json_error_t error;
	json_t *root = NULL;
	if (text.size > LAM_MAX_JSON) {
		lam_err_set(err, "more than %d MiB of JSON", LAM_MAX_JSON >> 20);
	} else if (respell(text, &plain, err)) {
		text = lam_str_without_bom(plain.size ? lam_buffer_bytes(&plain) : text);
		root = json_loadb(text.data, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, &error);
		if (!root)
			lam_err_set(err, "line %d: bad JSON: %s", error.line, error.text);
	}
	free(plain.data);
	return root;
}

json_t *lam_json_parse(lam_str text, const char *name, lam_err *err)
{
	json_t *root = parse(text, err);
	if (!root && lam_mistaken_file(text))
		lam_err_set(err, "%s", lam_mistaken_file(text));
	if (!root)
		lam_err_prefix(err, "%s", name);
	return root;
}

bool lam_json_companion(lam_source *source, const char *name, json_t **out, lam_err *err)
{
	lam_str text;
	*out = NULL;
	if (!lam_source_companion(source, name, &text, err))
		return false;
	if (!text.data)
		return true;
	json_t *root = lam_json_parse(text, name, err);
	if (json_is_object(root)) {
		*out = root;
		return true;
	}
	if (root)
		lam_err_set(err, "%s: is not a JSON object", name);
	json_decref(root);
	return lam_fail_within(err, "%s", source->path);
}

json_t *lam_json_string(lam_str text)
{
	json_t *string = json_stringn(text.data ? text.data : "", text.size);
	if (string)
		return string;
	char *escaped = lam_str_escape(text);
	string = json_string(escaped);
	free(escaped);
	return string;
}

json_t *lam_json_real(double value)
{
	return isfinite(value) ? json_real(value) : json_null();
}

json_t *lam_json_sizes(const size_t *sizes, int count)
{
	json_t *array = json_array();
	for (int i = 0; i < count; i++)
		json_array_append_new(array, json_integer((json_int_t)sizes[i]));
	return array;
}

size_t lam_json_style(FILE *out)
{
	return JSON_ENCODE_ANY | (isatty(fileno(out)) ? JSON_ENSURE_ASCII : 0);
}

void lam_json_print(FILE *out, const json_t *value)
{
	json_dumpf(value, out, lam_json_style(out) | JSON_INDENT(2));
	fputc('\n', out);
}
