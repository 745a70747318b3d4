#include "formats/json.h"

#include <math.h>

#include "formats/mistakes.h"

enum { FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL };

static void *allocate(size_t size)
{
	return lam_resize(NULL, size, 1);
}

/* Short of memory, jansson would call a sound file bad, or leave values out of a report. */
__attribute__((constructor)) static void share_allocator(void)
{
	json_set_alloc_funcs(allocate, free);
}

/* Returns a new reference to the value, with integers wherever it had whole reals. */
static json_t *with_integers(json_t *value)
{
	double real = json_real_value(value);
	if (json_is_real(value) && real == floor(real) && fabs(real) <= 0x1p53)
		return json_integer((json_int_t)real);
	for (size_t i = 0; i < json_array_size(value); i++)
		json_array_set_new(value, i, with_integers(json_array_get(value, i)));
	for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
		json_object_iter_set_new(value, at, with_integers(json_object_iter_value(at)));
	return json_incref(value);
}

/* transformers writes 10^30 in full for "no limit", which overflows jansson's integers. */
static json_t *load(lam_str text, json_error_t *error)
{
	json_t *root = json_loadb(text.data, text.size, FLAGS, error);
	if (root || json_error_code(error) != json_error_numeric_overflow)
		return root;
	json_t *reals = json_loadb(text.data, text.size, FLAGS | JSON_DECODE_INT_AS_REAL, error);
	root = with_integers(reals);
	json_decref(reals);
	return root;
}

/* Python writes NaN, Infinity and -Infinity, which JSON lacks. Here they become null. */
static json_t *load_from_python(lam_str text, json_error_t *error)
{
	static const char *const words[] = { "NaN", "Infinity", "-Infinity" };
	char *copy = lam_resize(NULL, text.size / 3 + 1, 4), *to = copy;
	bool quoted = false, escaped = false;
	for (size_t at = 0, length; at < text.size; at += length ? length : 1) {
		char c = text.data[at];
		length = 0;
		for (size_t i = 0; !quoted && i < LAM_COUNT(words); i++)
			if (c == *words[i] && strlen(words[i]) <= text.size - at &&
			    memcmp(text.data + at, words[i], strlen(words[i])) == 0)
				length = strlen(words[i]);
		to = length ? mempcpy(to, "null", 4) : mempcpy(to, &c, 1);
		quoted ^= c == '"' && !escaped;
		escaped = c == '\\' && !escaped;
	}
	json_t *root = load((lam_str){ copy, (size_t)(to - copy) }, error);
	free(copy);
	return root;
}

json_t *lam_json_parse(lam_str text, const char *name, lam_err *err)
{
	if (text.size > LAM_MAX_JSON) {
		lam_err_set(err, "%s: more than %d MiB of JSON", name, LAM_MAX_JSON >> 20);
		return NULL;
	}
	text = lam_str_without_bom(text); /* RFC 8259 lets it pass */
	json_error_t error;
	json_t *root = load(text, &error);
	if (!root && json_error_code(&error) == json_error_invalid_syntax)
		root = load_from_python(text, &error);
	if (!root && lam_mistaken_file(text))
		lam_err_set(err, "%s: %s", name, lam_mistaken_file(text));
	else if (!root)
		lam_err_set(err, "%s: line %d: bad JSON: %s", name, error.line, error.text);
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

void lam_json_print(FILE *out, const json_t *value)
{
	json_dumpf(value, out, JSON_INDENT(2) | JSON_ENCODE_ANY);
	fputc('\n', out);
}
