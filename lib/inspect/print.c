/* print.c: summaries and verdicts as text for people. */
#include "inspect/inspect.h"

enum { HEADING = 14, WORST_SHOWN = 5 };

static double number(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* Prints nothing where there is no such text. */
static void print_text(FILE *out, const char *before, const json_t *text)
{
	if (!json_is_string(text))
		return;
	fputs(before, out);
	lam_str_print(out, lam_json_bytes(text));
}

/* `units` each have `step` times the size of the one before. */
static void print_scaled(FILE *out, double x, double step, const char *const units[5])
{
	int unit = 0;
	for (; x >= 999.5 && unit < 4; unit++)
		x /= step;
	fprintf(out, unit ? "%.3g%s" : "%.0f%s", x, units[unit]);
}

static void print_count(FILE *out, double count)
{
	print_scaled(out, count, 1000, (const char *[]){ "", " K", " M", " B", " T" });
}

static void print_bytes(FILE *out, double bytes)
{
	print_scaled(out, bytes, 1024,
		     (const char *[]){ " bytes", " KiB", " MiB", " GiB", " TiB" });
}

static void print_weights(FILE *out, const json_t *tally)
{
	double tensors = number(tally, "tensor_count");
	print_count(out, number(tally, "parameters"));
	fprintf(out, " in %.0f tensor%s", tensors, tensors == 1 ? "" : "s");
	if (number(tally, "parameters") > 0)
		fprintf(out, ", %.2f bits per weight", number(tally, "bits_per_weight"));
}

static void heading(FILE *out, const char *text)
{
	fprintf(out, "\n%-*s", HEADING, text);
}

static void print_shape(FILE *out, const json_t *s)
{
	heading(out, "architecture");
	print_text(out, "", json_object_get(s, "architecture"));
	if (!json_is_string(json_object_get(s, "architecture")))
		fputs("none", out);
	if (number(s, "layers") > 0)
		fprintf(out,
			": %.0f layers, width %.0f, %.0f heads of %.0f, %.0f for keys and values",
			number(s, "layers"), number(s, "width"), number(s, "heads"),
			number(s, "head_size"), number(s, "kv_heads"));
	if (number(s, "context") > 0) {
		heading(out, "context");
		fprintf(out, "%.0f tokens", number(s, "context"));
	}
}

static void print_memory(FILE *out, const json_t *s)
{
	heading(out, "memory");
	print_bytes(out, number(s, "bytes"));
	if (number(s, "bytes_at_full_context") == 0)
		return;
	fputs(", and ", out);
	print_bytes(out, number(s, "bytes_per_token"));
	fputs(" a token: ", out);
	print_bytes(out, number(s, "bytes_at_full_context"));
	fputs(" at a full context", out);
}

void lam_print_summary(FILE *out, const json_t *s)
{
	fprintf(out, "%-*s", HEADING, "file");
	print_text(out, "", json_object_get(s, "path"));
	print_text(out, ", ", json_object_get(s, "format"));
	if (number(s, "version") > 0)
		fprintf(out, " version %.0f", number(s, "version"));
	print_text(out, "\nname          ", json_object_get(s, "name"));
	print_shape(out, s);

	heading(out, "parameters");
	print_weights(out, s);
	const char *type;
	const json_t *tally, *tokenizer = json_object_get(s, "tokenizer");
	json_object_foreach (json_object_get(s, "types"), type, tally) {
		fprintf(out, "\n  %-*s", HEADING - 2, type);
		print_weights(out, tally);
	}
	heading(out, "tokenizer");
	fprintf(out, "%.0f tokens", number(tokenizer, "tokens"));
	print_text(out, ", model ", json_object_get(tokenizer, "model"));
	print_text(out, ", pre-tokenizer ", json_object_get(tokenizer, "pre"));
	print_memory(out, s);

	heading(out, "Lamina");
	fputs(!json_is_true(json_object_get(s, "runs"))	       ? "does not run it"
	      : json_is_true(json_object_get(s, "reads_text")) ? "runs it"
							       : "runs it on token ids only",
	      out);
	print_text(out, ": ", json_object_get(s, "reason"));
	fputc('\n', out);
}

static void print_errors(FILE *out, const json_t *tensors)
{
	size_t count = json_array_size(tensors);
	bool any = number(json_array_get(tensors, 0), "error") != 0 ||
		   json_is_null(json_object_get(json_array_get(tensors, 0), "error"));
	fprintf(out, "%zu tensors compared%s\n", count,
		any ? "; the largest relative errors:" : ", with equal values");
	for (size_t i = 0; any && i < LAM_MIN(count, (size_t)WORST_SHOWN); i++) {
		const json_t *t = json_array_get(tensors, i), *error = json_object_get(t, "error");
		if (json_is_null(error))
			fprintf(out, "  %-9s", "-");
		else if (json_real_value(error) > 0)
			fprintf(out, "  %-9.3g", json_real_value(error));
		else
			break;
		fprintf(out, " %-7s", json_string_value(json_object_get(t, "type")));
		print_text(out, " ", json_object_get(t, "name"));
		fputc('\n', out);
	}
}

void lam_print_verdict(FILE *out, const json_t *verdict)
{
	size_t i;
	const json_t *item, *findings = json_object_get(verdict, "findings");
	json_array_foreach (findings, i, item) {
		print_text(out, "", json_object_get(item, "cause"));
		print_text(out, ": ", json_object_get(item, "detail"));
		fputc('\n', out);
	}
	json_array_foreach (json_object_get(verdict, "notes"), i, item) {
		print_text(out, "note: ", item);
		fputc('\n', out);
	}
	if (json_array_size(json_object_get(verdict, "tensors")))
		print_errors(out, json_object_get(verdict, "tensors"));

	double count = number(verdict, "finding_count");
	print_text(out, "", json_object_get(verdict, "path"));
	if (count == 0)
		fputs(": ok", out);
	else
		fprintf(out, ": %.0f finding%s", count, count == 1 ? "" : "s");
	if (count > (double)json_array_size(findings))
		fprintf(out, ", of which %zu are shown", json_array_size(findings));
	fputc('\n', out);
}
