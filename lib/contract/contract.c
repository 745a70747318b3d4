#include "contract/contract.h"

#include <ctype.h>

#include "base/output.h"

enum { SCHEMA_VERSION = 1, CHUNK_ELEMS = 1 << 24 };

static bool read_digest(const json_t *value, lam_sha256 *out)
{
	const char *text = json_string_value(value);
	size_t length = sizeof out->hex - 1;
	if (json_string_length(value) != length || strspn(text, "0123456789abcdefABCDEF") != length)
		return false;
	for (size_t i = 0; i <= length; i++)
		out->hex[i] = (char)tolower((uint8_t)text[i]);
	return true;
}

/* Returns what is wrong with a case, or NULL. */
static const char *read_case(const json_t *entry, lam_fingerprint *out)
{
	const json_t *count = json_object_get(entry, "element_count");
	const json_t *mean = json_object_get(entry, "mean");
	const json_t *tolerance = json_object_get(entry, "mean_tolerance");
	const json_t *digest = json_object_get(entry, "sha256");
	*out = (lam_fingerprint){ !digest || count || mean || tolerance, digest != NULL,
				  .mean = json_number_value(mean),
				  .tolerance = json_number_value(tolerance) };
	if (digest && !read_digest(digest, &out->digest))
		return "sha256 must be 64 hexadecimal digits";
	if (!out->has_array)
		return NULL;
	double whole = json_is_number(count) ? json_number_value(count) : -1;
	if (whole < 0 || whole > 0x1p53 || (double)(out->count = (size_t)whole) != whole)
		return "element_count must be a whole number";
	if (!json_is_number(mean))
		return "mean must be a number";
	if (!json_is_number(tolerance) || out->tolerance < 0)
		return "mean_tolerance must be a number, and not negative";
	return NULL;
}

static bool check(const lam_contract *contract, lam_err *err)
{
	json_t *cases = json_object_get(contract->root, "cases"), *entry;
	const json_t *version = json_object_get(contract->root, "schema_version");
	if (!version || !json_is_object(cases))
		return lam_fail(err, "%s: is no contract: it needs schema_version and cases",
				contract->path);
	if (json_number_value(version) != SCHEMA_VERSION)
		return lam_fail(err, "%s: schema_version is not %d", contract->path,
				SCHEMA_VERSION);
	const char *name;
	json_object_foreach (cases, name, entry) {
		const char *fault = read_case(entry, &(lam_fingerprint){ 0 });
		if (fault)
			return lam_fail(err, "%s: case %s: %s", contract->path, name, fault);
	}
	return true;
}

bool lam_contract_load(lam_contract *contract, const char *path, lam_err *err)
{
	*contract = (lam_contract){ path };
	lam_file *file = lam_file_open_warily(path, LAM_MAX_JSON + 1, NULL, err);
	if (file && (contract->root = lam_json_parse(lam_file_bytes(file), file->path, err)))
		contract->digest = lam_sha256_of(lam_file_bytes(file));
	lam_file_close(file);
	return contract->root && check(contract, err);
}

bool lam_contract_edit(lam_contract *contract, const char *path, lam_err *err)
{
	struct stat s;
	if (strcmp(path, "-") != 0 && stat(path, &s) == 0 && s.st_size)
		return lam_contract_load(contract, path, err);
	*contract =
		(lam_contract){ path, json_pack("{si s{si} s{}}", "schema_version", SCHEMA_VERSION,
						"generator", "chunk_elems", CHUNK_ELEMS, "cases") };
	return true;
}

bool lam_contract_save(const lam_contract *contract, lam_err *err)
{
	lam_output *output = lam_output_open(contract->path, err);
	if (output)
		lam_json_print(output->stream, contract->root);
	bool ok = output && lam_output_commit(output, err);
	lam_output_close(output);
	return ok;
}

bool lam_contract_get(const lam_contract *contract, const char *name, lam_fingerprint *out)
{
	const json_t *entry = json_object_get(json_object_get(contract->root, "cases"), name);
	return entry && !read_case(entry, out);
}

void lam_contract_set(lam_contract *contract, const char *name, const lam_fingerprint *print)
{
	json_t *cases = json_object_get(contract->root, "cases");
	json_t *key = lam_json_string(lam_str_of(name));
	name = json_string_value(key);
	if (!json_object_get(cases, name))
		json_object_set_new(cases, name, json_object());
	json_object_update_new(json_object_get(cases, name), lam_fingerprint_json(print, true));
	json_decref(key);
}

json_t *lam_contract_summary(const lam_contract *contract)
{
	json_t *elems =
		json_object_get(json_object_get(contract->root, "generator"), "chunk_elems");
	return json_pack("{si ss sO?}", "schema_version", SCHEMA_VERSION, "spec_sha256",
			 contract->digest.hex, "chunk_elems",
			 json_is_integer(elems) ? elems : NULL);
}
