/* gguf-inspect: what a model file holds, and whether it is sound. */
#include <unistd.h>

#include "base/cli.h"
#include "inspect/inspect.h"

static void show_key(const lam_source *source, const char *key, bool json)
{
	const lam_gguf_value *value = source->gguf ? lam_gguf_find(source->gguf, key) : NULL;
	lam_err err;
	if (!value) {
		lam_err_set(&err, "%s: has no key %s; --metadata lists them", source->path, key);
		lam_cli_die(&err);
	}
	if (json) {
		lam_print_value_json(stdout, value);
		putchar('\n');
	} else {
		lam_print_value(stdout, value, isatty(STDOUT_FILENO));
	}
}

static void show_text(const lam_subject *subject, bool metadata, bool tensors)
{
	if (metadata)
		lam_print_metadata(stdout, subject->source);
	if (tensors)
		lam_print_tensors(stdout, subject->source);
	if (!metadata && !tensors) {
		json_t *summary = lam_inspect_summary(subject);
		lam_print_summary(stdout, summary);
		json_decref(summary);
	}
}

static int judge(const lam_subject *subject, bool check, const char *against, bool json)
{
	lam_err err;
	lam_subject reference = { 0 };
	json_t *verdict = lam_verdict_start(subject);
	if (against && !lam_subject_open(&reference, against, &err))
		lam_cli_die(&err);
	lam_inspect_structure(subject, verdict);
	if ((check && !lam_inspect_check(subject, verdict, &err)) ||
	    (against && !lam_inspect_against(subject, &reference, verdict, &err)))
		lam_cli_die(&err);
	(json ? lam_json_print : lam_print_verdict)(stdout, verdict);
	bool ok = lam_verdict_ok(verdict);
	json_decref(verdict);
	lam_subject_close(&reference);
	return ok ? LAM_EXIT_OK : LAM_EXIT_DIFFER;
}

int main(int argc, char **argv)
{
	const char *path = NULL, *key = NULL, *against = NULL;
	bool json = false, metadata = false, tensors = false, check = false;
	const lam_opt opts[] = {
		LAM_ARG("FILE", &path, "a GGUF file, a Hugging Face folder or a packed .tet"),
		LAM_OPT_FLAG(0, "metadata", &metadata, "list the metadata"),
		LAM_OPT_FLAG(0, "tensors", &tensors, "list the tensors"),
		LAM_OPT_TEXT(0, "key", "KEY", &key, "print one value of the metadata, as it is"),
		LAM_OPT_FLAG(0, "check", &check, "read all of it, and report what is wrong"),
		LAM_OPT_TEXT(0, "against", "MODEL", &against,
			     "compare it with what it was made from"),
		LAM_OPT_FLAG(0, "json", &json, "print JSON"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "show what a model file holds, and whether it is sound", opts);
	bool judging = check || against;
	if (judging + (key != NULL) + (metadata || tensors) > 1)
		lam_cli_usage("choose one of a listing, --key, or --check and --against");

	lam_err err;
	lam_subject subject;
	int status = LAM_EXIT_OK;
	if (!lam_subject_open(&subject, path, &err))
		lam_cli_die(&err);
	if (judging)
		status = judge(&subject, check, against, json);
	else if (key)
		show_key(subject.source, key, json);
	else if (json)
		lam_print_json(stdout, &subject, metadata || !tensors, tensors || !metadata);
	else
		show_text(&subject, metadata, tensors);
	if (!judging && !lam_subject_intact(&subject, &err))
		lam_cli_die(&err);
	lam_subject_close(&subject);
	return lam_cli_finish(status);
}
