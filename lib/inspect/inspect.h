/* inspect.h: what a model file holds, and whether it is sound.
 *
 * Each report is first a JSON object, whose keys gguf-inspect(1) defines; text is printed from
 * that, so the two forms cannot disagree. The caller releases reports with json_decref. */
#pragma once

#include "formats/gguf.h"
#include "formats/json.h"
#include "model/model.h"

/* A source, and the model that it holds if we know that model's architecture. */
typedef struct {
	lam_source *source;
	lam_model *model;
	lam_err undescribed; /* why there is no model */
	lam_lines damage;    /* if it was surveyed */
} lam_subject;

/* With `survey` it also opens a file whose tensors are cut short or misplaced. */
bool lam_subject_open(lam_subject *subject, const char *path, bool survey, lam_err *err);
void lam_subject_close(lam_subject *subject); /* takes a zeroed one */

/* An error's text, less the subject's path at its start. */
const char *lam_subject_cause(const lam_subject *subject, const lam_err *err);

/* These touch no weights. */
json_t *lam_inspect_summary(const lam_subject *subject);
json_t *lam_inspect_metadata(const lam_source *source);
json_t *lam_inspect_tensors(const lam_source *source);
json_t *lam_inspect_value(const lam_gguf_value *value);

void lam_print_summary(FILE *out, const json_t *summary);
void lam_print_metadata(FILE *out, const lam_source *source);
void lam_print_tensors(FILE *out, const lam_source *source);

/* An item a line. Strings come byte for byte, except that on a `terminal` they stay text. */
void lam_print_value(FILE *out, const lam_gguf_value *value, bool terminal);

/* A verdict is a report of findings, which are faults, and of notes, which are not. */
json_t *lam_verdict_start(const lam_subject *subject);
bool lam_verdict_ok(const json_t *verdict);
void lam_print_verdict(FILE *out, const json_t *verdict);

/* `tensor` may be NULL. Returns the finding, for more keys; past a limit only counts it. */
LAM_PRINTF(4)
json_t *lam_verdict_add(json_t *verdict, const char *cause, const char *tensor, const char *format,
			...);
LAM_PRINTF(2) void lam_verdict_note(json_t *verdict, const char *format, ...);

/* Adds damage, and tensors that are missing or misshapen. The next two pass over those. */
void lam_inspect_structure(const lam_subject *subject, json_t *verdict);

/* Adds what is wrong with the values and the token ids. */
bool lam_inspect_check(const lam_subject *subject, json_t *verdict, lam_err *err);

/* Adds how the subject differs from a reference, beyond what their types and containers explain. */
bool lam_inspect_against(const lam_subject *subject, const lam_subject *reference, json_t *verdict,
			 lam_err *err);

/* That one's part for settings and the tokenizer. */
void lam_inspect_settings(const lam_subject *subject, const lam_subject *reference,
			  json_t *verdict);
