/* footer.c: what tetration demands of a footer's JSON. Each check returns the fault, or NULL. */
#include "formats/json.h"
#include "formats/tet/layout.h"

enum { MAX_TEXT = 1024, MAX_HISTORY = 4096, MAX_ENTRIES = 256, MAX_ATTRS = 64, MAX_LABELS = 64 };

static bool absent(const json_t *value)
{
	return !value || json_is_null(value);
}

static bool is_text(const json_t *value)
{
	return json_string_length(value) >= 1 && json_string_length(value) <= MAX_TEXT;
}

/* An array or an object, as `type` says, of at most `limit` texts. */
static bool are_texts(json_t *values, json_type type, size_t limit)
{
	if (absent(values))
		return true;
	bool sound = json_typeof(values) == type &&
		     json_array_size(values) + json_object_size(values) <= limit;
	for (size_t i = 0; i < json_array_size(values); i++)
		sound &= is_text(json_array_get(values, i));
	const char *key;
	json_t *value;
	json_object_foreach (values, key, value)
		sound &= *key && strlen(key) <= MAX_TEXT && is_text(value);
	return sound;
}

static const char *check_history(const json_t *history)
{
	static const char *const keys[] = { "op", "source", "at" };
	if (history && (!json_is_array(history) || json_array_size(history) > MAX_HISTORY))
		return "history is not a list of at most 4096 rows";
	for (size_t i = 0; i < json_array_size(history); i++) {
		const json_t *row = json_array_get(history, i);
		for (size_t k = 0; k < LAM_COUNT(keys); k++)
			if (!json_is_string(json_is_array(row) ? json_array_get(row, k)
							       : json_object_get(row, keys[k])))
				return "a row of history lacks one of the texts op, source and at";
	}
	return NULL;
}

static const char *check_entry(const json_t *entry)
{
	json_t *coords = json_object_get(entry, "coords"), *axis;
	const char *name;
	if (!json_is_object(entry))
		return "a dataset's metadata is not an object";
	if (!are_texts(json_object_get(entry, "attrs"), JSON_OBJECT, MAX_ATTRS))
		return "attrs are not at most 64 texts of 1 to 1024 bytes";
	if (!are_texts(json_object_get(entry, "dim_names"), JSON_ARRAY, LAM_MAX_RANK))
		return "dim_names are not at most 8 texts of 1 to 1024 bytes";
	if (!absent(coords) && (!json_is_object(coords) || json_object_size(coords) > LAM_MAX_RANK))
		return "coords are not at most 8 axes";
	json_object_foreach (coords, name, axis)
		if (!are_texts(json_object_get(axis, "labels"), JSON_ARRAY, MAX_LABELS))
			return "labels are not at most 64 texts of 1 to 1024 bytes";
	return NULL;
}

static const char *check_metadata(const json_t *metadata)
{
	static const char *const keys[] = { "tool", "library_version", "created_at" };
	json_t *datasets = json_object_get(metadata, "datasets"), *entry;
	if ((!absent(metadata) && !json_is_object(metadata)) ||
	    (datasets && !json_is_object(datasets)))
		return "metadata is not an object";
	if (json_object_size(datasets) > MAX_ENTRIES)
		return "more than 256 datasets have metadata";
	for (size_t k = 0; k < LAM_COUNT(keys); k++) {
		const json_t *text = json_object_get(json_object_get(metadata, "file"), keys[k]);
		if (!absent(text) && !is_text(text))
			return "the file's metadata is not texts of 1 to 1024 bytes";
	}
	const char *name;
	json_object_foreach (datasets, name, entry)
		if (check_entry(entry))
			return check_entry(entry);
	return NULL;
}

/* Spills lie back to back before the JSON, so each moves the end of the payloads forward. */
static bool take_spill(const lam_tet *tet, json_t *ref, size_t *end, lam_str *out, lam_err *err)
{
	json_int_t offset, size;
	*out = (lam_str){ 0 };
	if (absent(ref))
		return true;
	if (json_unpack(ref, "{sIsI!}", "offset", &offset, "len", &size) || size < 0 ||
	    (size_t)size > *end - tet->payloads || (size_t)offset != *end - (size_t)size)
		return lam_fail(err, "footer: a spill does not lie where its reference says");
	*end = (size_t)offset;
	*out = (lam_str){ (const char *)tet->file->data + offset, (size_t)size };
	return true;
}

static bool check_spills(const lam_tet *tet, json_t *root, size_t *end, lam_err *err)
{
	lam_str spill;
	if (!take_spill(tet, json_object_get(root, "metadata_ref"), end, &spill, err))
		return false;
	if (spill.data) {
		if (!absent(json_object_get(root, "metadata")))
			return lam_fail(err, "footer: has both metadata and metadata_ref");
		if (json_object_set_new(root, "metadata", lam_json_parse(spill, "metadata", err)))
			return false;
	}
	return tet->footer_version == 1 ||
	       (take_spill(tet, json_object_get(root, "secondary_index_ref"), end, &spill, err) &&
		take_spill(tet, json_object_get(root, "zone_maps_ref"), end, &spill, err));
}

static const char *find_digests(const lam_tet *tet, json_t *ours, lam_tet_footer *out)
{
	json_int_t version, offset;
	size_t size = (tet->count + 1) * sizeof(lam_tet_digest);
	if (!ours)
		return NULL;
	if (json_unpack(ours, "{sIsI}", "version", &version, "digests", &offset) ||
	    version != LAM_TET_DIGESTS_VERSION)
		return "its digests are of an unknown version";
	if (size > out->payloads_end - tet->payloads || (size_t)offset != out->payloads_end - size)
		return "its digests do not lie where it says";
	out->digests = out->payloads_end = (size_t)offset;
	return NULL;
}

static bool check(const lam_tet *tet, json_t *root, lam_tet_footer *out, lam_err *err)
{
	if (!json_is_object(root))
		return lam_fail(err, "footer: is not a JSON object");
	if (!check_spills(tet, root, &out->payloads_end, err))
		return false;
	const char *fault = find_digests(tet, json_object_get(root, "lamina"), out);
	if (!fault)
		fault = check_history(json_object_get(root, "history"));
	if (!fault)
		fault = check_metadata(json_object_get(root, "metadata"));
	return !fault || lam_fail(err, "footer: %s", fault);
}

bool lam_tet_footer_check(const lam_tet *tet, lam_tet_footer *out, lam_err *err)
{
	*out = (lam_tet_footer){ (size_t)((const uint8_t *)tet->footer.data - tet->file->data) };
	if (!tet->footer_version)
		return true;
	json_t *root = lam_json_parse(tet->footer, "footer", err);
	bool ok = root && check(tet, root, out, err);
	json_decref(root);
	return ok;
}
