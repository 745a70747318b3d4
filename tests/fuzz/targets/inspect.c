/* Makes and prints every report of gguf-inspect, holding the input against itself. */
#include "inspect/inspect.h"

#include "../input.h"

static void report(const lam_subject *subject, FILE *out)
{
	lam_err err;
	json_t *summary = lam_inspect_summary(subject), *verdict = lam_verdict_start(subject);
	lam_print_json(out, subject, true, true);
	lam_print_summary(out, summary);
	lam_print_metadata(out, subject->source);
	lam_print_tensors(out, subject->source);

	lam_inspect_structure(subject, verdict);
	if (lam_inspect_check(subject, verdict, &err))
		lam_inspect_against(subject, subject, verdict, &err);
	lam_print_verdict(out, verdict);
	json_decref(summary);
	json_decref(verdict);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_subject subject;
	FILE *out = fopen("/dev/null", "we");
	if (lam_subject_open(&subject, fuzz_path(data, size), &err))
		report(&subject, out);
	lam_subject_close(&subject);
	fclose(out);
	return 0;
}
