/* json.h: JSON through jansson, with our errors. The caller releases results with json_decref. */
#pragma once

#include <jansson.h>

#include "formats/source.h"

enum { LAM_MAX_JSON = 64 << 20 }; /* bytes */

/* `name` is for messages. A byte-order mark is skipped, Python's bare NaN and Infinity read as
 * strings, and an integer beyond 64 bits as a real. */
json_t *lam_json_parse(lam_str text, const char *name, lam_err *err);

/* Parses a companion file that holds an object. Where there is no such file, *out is NULL. */
bool lam_json_companion(lam_source *source, const char *name, json_t **out, lam_err *err);

/* A string's bytes, or none. */
static inline lam_str lam_json_bytes(const json_t *string)
{
	return (lam_str){ json_string_value(string), json_string_length(string) };
}

/* An object's member that is a string, or "". */
static inline const char *lam_json_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));
	return text ? text : "";
}

static inline bool lam_json_is(const json_t *object, const char *key, const char *text)
{
	return strcmp(lam_json_text(object, key), text) == 0;
}

/* These never fail, as jansson's own do. Text that is not UTF-8 is escaped as lam_str_print does
 * it, and a NaN or an infinity becomes null. */
json_t *lam_json_string(lam_str text);
json_t *lam_json_real(double value);
json_t *lam_json_sizes(const size_t *sizes, int count);

/* Flags for json_dumpf. A terminal gets ASCII, or U+009B and its kind would go unescaped. */
size_t lam_json_style(FILE *out);

/* Writes the value indented, with reals that read back exactly, and a final newline. */
void lam_json_print(FILE *out, const json_t *value);
