/* json.h: JSON through jansson, with our errors. The caller releases results with json_decref. */
#pragma once

#include <jansson.h>

#include "formats/source.h"

enum { LAM_MAX_JSON = 64 << 20 }; /* bytes */

/* `name` is for messages. Read reals with json_number_value: 2.0 may come back as an integer.
 * A byte-order mark is skipped, and Python's bare NaN and Infinity read as null. */
json_t *lam_json_parse(lam_str text, const char *name, lam_err *err);

/* Parses a companion file that holds an object. Where there is no such file, *out is NULL. */
bool lam_json_companion(lam_source *source, const char *name, json_t **out, lam_err *err);

/* These never fail, as jansson's own do. Text that is not UTF-8 is escaped as lam_str_print does
 * it, and a NaN or an infinity becomes null. */
json_t *lam_json_string(lam_str text);
json_t *lam_json_real(double value);

/* Writes the value indented, with reals that read back exactly, and a final newline. */
void lam_json_print(FILE *out, const json_t *value);
