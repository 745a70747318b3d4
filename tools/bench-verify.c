/* bench-verify: holds a benchmark's workloads and results to a contract. */
#include <math.h>

#include "base/cli.h"
#include "contract/contract.h"
#include "show/number.h"

/* Prints an object's numbers and texts as KEY=VALUE. */
static void print_pairs(json_t *object, const char *between)
{
	const char *key, *before = "";
	json_t *value;
	json_object_foreach (object, key, value) {
		char number[LAM_NUMBER_SIZE];
		lam_format_f64(json_number_value(value), number);
		printf("%s%s=%s", before, key,
		       json_is_string(value) ? json_string_value(value)
		       : json_is_null(value) ? "null"
					     : number);
		before = between;
	}
	putchar('\n');
}

static void print_object(json_t *object, bool json)
{
	if (json)
		lam_json_print(stdout, object);
	else
		print_pairs(object, "\n");
	json_decref(object);
}

/* Cuts CASE=PATH in two, and returns the path. */
static const char *split(const char *word, lam_arena *arena, const char **name)
{
	const char *equals = strchr(word, '=');
	if (!equals || equals == word || !equals[1])
		lam_cli_usage("%s: expected CASE=PATH", word);
	*name = lam_arena_format(arena, "%.*s", (int)(equals - word), word);
	return equals + 1;
}

static void print_case(const char *name, json_t *measured, const lam_lines *faults)
{
	lam_str_print(stdout, lam_str_of(name));
	fputs(faults->count ? ": FAIL: " : ": ok: ", stdout);
	for (size_t i = 0; i < faults->count; i++)
		printf("%s%s", faults->items[i], i + 1 < faults->count ? "; " : "\n");
	if (!faults->count)
		print_pairs(measured, " ");
	fflush(stdout);
}

/* Adds the case to `results`, or without those prints it. Returns whether it holds. */
static bool verify(const lam_contract *contract, const char *name, const char *path,
		   json_t *results)
{
	lam_err err;
	lam_fingerprint want, got;
	if (!lam_contract_get(contract, name, &want))
		lam_cli_usage("%s: has no case %s", contract->path, name);
	got = want;
	if (!lam_fingerprint_take(&got, path, NULL, &err))
		lam_cli_die(&err);
	lam_lines faults = { 0 };
	lam_fingerprint_compare(&got, &want, &faults);
	bool holds = faults.count == 0;

	json_t *measured = lam_fingerprint_json(&got, false), *lines = json_array();
	for (size_t i = 0; i < faults.count; i++)
		json_array_append_new(lines, json_string(faults.items[i]));
	json_t *result = json_pack("{ss so sb so so}", "case", name, "path",
				   lam_json_string(lam_str_of(path)), "ok", holds, "faults", lines,
				   "expected", lam_fingerprint_json(&want, true));
	json_object_update(result, measured);
	if (results)
		json_array_append(results, result);
	else
		print_case(name, measured, &faults);
	json_decref(result);
	json_decref(measured);
	lam_lines_free(&faults);
	return holds;
}

static void record(lam_contract *contract, const char *name, const char *path, bool digest,
		   double tolerance)
{
	lam_err err;
	lam_fingerprint print = { .has_array = !digest };
	bool known = lam_contract_get(contract, name, &print);
	print.has_digest |= digest;
	if (!lam_fingerprint_take(&print, path, NULL, &err))
		lam_cli_die(&err);
	if (!isfinite(print.mean))
		lam_cli_usage("%s: its mean is NaN or infinite, which no contract allows", path);
	if (tolerance >= 0 || !known)
		print.tolerance = tolerance >= 0 ? tolerance : 1e-9 * fmax(fabs(print.mean), 1);
	lam_contract_set(contract, name, &print);
}

int main(int argc, char **argv)
{
	const char *path;
	lam_words cases = { 0 };
	bool summary = false, fingerprint = false, writing = false, digest = false, json = false;
	double tolerance = -1;
	const lam_opt opts[] = {
		LAM_ARG("SPEC", &path, "the contract; with --fingerprint, a file of arrays"),
		LAM_ARG_REST("CASE=PATH", &cases,
			     "a case and its file; with --fingerprint, a NAME"),
		LAM_OPT_FLAG(0, "summary", &summary, "print what identifies the contract"),
		LAM_OPT_FLAG(0, "fingerprint", &fingerprint, "print an array's count and mean"),
		LAM_OPT_FLAG(0, "write", &writing, "record the cases in SPEC"),
		LAM_OPT_FLAG(0, "sha256", &digest, "record or print the digest of the bytes"),
		LAM_OPT_REAL(0, "tolerance", "T", &tolerance, 0, 1e300,
			     "record this mean_tolerance"),
		LAM_OPT_FLAG(0, "json", &json, "print JSON"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "hold workloads and results to a contract", opts);
	if (summary + fingerprint + writing > 1)
		lam_cli_usage("choose one of --summary, --fingerprint and --write");
	if (!writing && (tolerance >= 0 || (digest && !fingerprint)))
		lam_cli_usage(
			"--tolerance and --sha256 are for --write; a check follows the contract");
	if ((summary || fingerprint) && cases.count > fingerprint)
		lam_cli_usage("unexpected operand %s", cases.items[fingerprint]);
	if (!summary && !fingerprint && !cases.count)
		lam_cli_usage("missing CASE=PATH");

	lam_err err;
	if (fingerprint) {
		lam_fingerprint print = { true, digest };
		if (!lam_fingerprint_take(&print, path, cases.count ? cases.items[0] : NULL, &err))
			lam_cli_die(&err);
		print_object(lam_fingerprint_json(&print, false), json);
		free(cases.items);
		return lam_cli_finish(LAM_EXIT_OK);
	}

	lam_contract contract;
	if (!(writing ? lam_contract_edit : lam_contract_load)(&contract, path, &err))
		lam_cli_die(&err);
	lam_arena arena = { 0 };
	json_t *results = json && !summary && !writing ? json_array() : NULL;
	bool holds = true;
	for (size_t i = 0; i < cases.count; i++) {
		const char *name, *file = split(cases.items[i], &arena, &name);
		if (writing)
			record(&contract, name, file, digest, tolerance);
		else
			holds &= verify(&contract, name, file, results);
	}
	if (writing && !lam_contract_save(&contract, &err))
		lam_cli_die(&err);
	if (summary || results) {
		json_t *report = lam_contract_summary(&contract);
		if (results)
			json_object_update_new(report,
					       json_pack("{sb so}", "ok", holds, "cases", results));
		print_object(report, json);
	}
	json_decref(contract.root);
	lam_arena_free(&arena);
	free(cases.items);
	return lam_cli_finish(holds ? LAM_EXIT_OK : LAM_EXIT_DIFFER);
}
