/* inspect.h: what a model file holds, and whether it is sound.
 *
 * A summary or a verdict is first a JSON object, whose keys gguf-inspect(1) defines; text is
 * printed from that, so the two forms cannot disagree. The caller releases reports with
 * json_decref. */
#pragma once

#include "formats/gguf.h"
#include "formats/json.h"
#include "model/model.h"

/* A source, and the model that it holds if we know that model's architecture. */
typedef struct {
	lam_source *source;
	lam_model *model;
	lam_err undescribed; /* why there is no model */
	lam_lines damage;
} lam_subject;

/* Also opens a file whose tensors are cut short or misplaced, and lists that as its `damage`. */
bool lam_subject_open(lam_subject *subject, const char *path, lam_err *err);
void lam_subject_close(lam_subject *subject); /* takes a zeroed one */

/* Fails with the first damage, if there is any. */
bool lam_subject_intact(const lam_subject *subject, lam_err *err);

/* An error's text, less the subject's path at its start. */
const char *lam_subject_cause(const lam_subject *subject, const lam_err *err);

/* These touch no weights. */
json_t *lam_inspect_summary(const lam_subject *subject);
void lam_print_summary(FILE *out, const json_t *summary);
void lam_print_metadata(FILE *out, const lam_source *source);
void lam_print_tensors(FILE *out, const lam_source *source);

/* The summary, and those of the two lists that are asked for. */
void lam_print_json(FILE *out, const lam_subject *subject, bool metadata, bool tensors);

/* An item a line. Strings come byte for byte, except that on a `terminal` they stay text. */
void lam_print_value(FILE *out, const lam_gguf_value *value, bool terminal);
void lam_print_value_json(FILE *out, const lam_gguf_value *value); /* with no newline */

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
