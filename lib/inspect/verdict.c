/* verdict.c: the findings of --check and --against. */
#include <stdarg.h>

#include "inspect/inspect.h"

json_t *lam_verdict_start(const lam_subject *subject)
{
	return json_pack("{sosbsis[]s[]}", "path",
			 lam_json_string(lam_str_of(subject->source->path)), "ok", true,
			 "finding_count", 0, "findings", "notes");
}

bool lam_verdict_ok(const json_t *verdict)
{
	return json_is_true(json_object_get(verdict, "ok"));
}

__attribute__((format(printf, 1, 0))) static json_t *line_of(const char *format, va_list args)
{
	char line[4 * LAM_MAX_NAME];
	vsnprintf(line, sizeof line, format, args);
	return lam_json_string(lam_str_of(line));
}

json_t *lam_verdict_add(json_t *verdict, const char *cause, const char *tensor, const char *format,
			...)
{
	json_t *findings = json_object_get(verdict, "findings");
	json_t *count = json_object_get(verdict, "finding_count");
	json_integer_set(count, json_integer_value(count) + 1);
	json_object_set_new(verdict, "ok", json_false());
	if (json_array_size(findings) == LAM_MAX_LINES)
		return NULL;

	va_list args;
	va_start(args, format);
	json_t *finding = json_pack("{sssoso}", "cause", cause, "tensor",
				    tensor ? lam_json_string(lam_str_of(tensor)) : json_null(),
				    "detail", line_of(format, args));
	va_end(args);
	json_array_append_new(findings, finding);
	return finding;
}

void lam_verdict_note(json_t *verdict, const char *format, ...)
{
	json_t *notes = json_object_get(verdict, "notes");
	va_list args;
	va_start(args, format);
	if (json_array_size(notes) < LAM_MAX_LINES)
		json_array_append_new(notes, line_of(format, args));
	va_end(args);
}
