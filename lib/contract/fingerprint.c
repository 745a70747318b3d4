/* fingerprint.c: what a contract says of a file, measured. */
#include <math.h>
#include <nettle/base16.h>
#include <nettle/sha2.h>
#include <unistd.h>

#include "contract/contract.h"
#include "formats/folder.h"
#include "show/reduce.h"

static lam_sha256 finish(struct sha256_ctx *state)
{
	uint8_t bytes[SHA256_DIGEST_SIZE];
	lam_sha256 digest = { "" };
	sha256_digest(state, sizeof bytes, bytes);
	base16_encode_update(digest.hex, sizeof bytes, bytes);
	return digest;
}

lam_sha256 lam_sha256_of(lam_str bytes)
{
	struct sha256_ctx state;
	sha256_init(&state);
	sha256_update(&state, bytes.size, (const uint8_t *)bytes.data);
	return finish(&state);
}

static bool is_folder(const char *path, int (*look)(const char *, struct stat *))
{
	struct stat s;
	return strcmp(path, "-") != 0 && look(path, &s) == 0 && S_ISDIR(s.st_mode);
}

/* Takes the file over. It is NULL if it could not be opened. */
static bool digest_file(lam_file *file, lam_sha256 *out)
{
	if (file)
		*out = lam_sha256_of(lam_file_bytes(file));
	lam_file_close(file);
	return file != NULL;
}

/* A folder's is the digest of a line for each entry, as sha256sum prints them. */
static bool digest_folder(const char *path, lam_sha256 *out, lam_err *err)
{
	if (access(path, R_OK))
		return lam_fail_errno(err, path);
	struct sha256_ctx state;
	sha256_init(&state);
	lam_arena arena = { 0 };
	bool ok = true;
	for (const char **name = lam_folder_list(path, "*", &arena); ok && *name; name++) {
		const char *child = lam_arena_format(&arena, "%s/%s", path, *name);
		lam_file *file;
		if (is_folder(child, lstat))
			ok = digest_folder(child, out, err);
		else
			ok = lam_folder_map(child, &file, err) &&
			     (digest_file(file, out) || lam_fail_errno(err, child));
		const char *line = ok ? lam_arena_format(&arena, "%s  %s\n", out->hex, *name) : "";
		sha256_update(&state, strlen(line), (const uint8_t *)line);
	}
	lam_arena_free(&arena);
	*out = finish(&state);
	return ok;
}

static bool measure(lam_fingerprint *print, const lam_source *source, const char *name,
		    lam_err *err)
{
	const lam_tensor *array = lam_source_find(source, name ? name : "data");
	if (!array && !name && source->count == 1)
		array = source->tensors;
	if (!array)
		return name ? lam_fail(err, "%s: has no array named %s", source->path, name)
			    : lam_fail(err, "%s: has %zu arrays, and none is named data",
				       source->path, source->count);
	lam_view view = lam_view_of(array);
	lam_progress progress = lam_progress_start(source->path, array->count);
	view.progress = &progress;
	lam_pool *pool = lam_pool_start(0);
	double sum;
	bool ok = lam_view_sum(&view, pool, &sum, err);
	lam_pool_stop(pool);
	lam_progress_end(&progress);
	print->count = array->count;
	print->mean = sum / (double)array->count;
	return ok;
}

bool lam_fingerprint_take(lam_fingerprint *print, const char *path, const char *name, lam_err *err)
{
	lam_source *source = print->has_array ? lam_source_open(path, err) : NULL;
	bool ok = !print->has_array || (source && measure(print, source, name, err));
	if (ok && print->has_digest) {
		if (is_folder(path, stat))
			ok = digest_folder(path, &print->digest, err);
		else if (source) /* a pipe cannot be read again */
			print->digest = lam_sha256_of(lam_file_bytes(source->files[0]));
		else
			ok = digest_file(lam_file_open(path, err), &print->digest);
	}
	lam_source_close(source);
	return ok;
}

void lam_fingerprint_compare(const lam_fingerprint *got, const lam_fingerprint *want,
			     lam_lines *faults)
{
	if (want->has_array && got->count != want->count)
		lam_lines_add(faults, "element_count is %zu, not %zu", got->count, want->count);
	if (want->has_array && isnan(got->mean))
		lam_lines_add(faults, "mean is NaN");
	else if (want->has_array && fabs(got->mean - want->mean) > want->tolerance)
		lam_lines_add(faults, "mean is %.12g, not within %g of %.12g", got->mean,
			      want->tolerance, want->mean);
	if (want->has_digest && strcmp(got->digest.hex, want->digest.hex) != 0)
		lam_lines_add(faults, "sha256 is %s, not %s", got->digest.hex, want->digest.hex);
}

json_t *lam_fingerprint_json(const lam_fingerprint *print, bool with_tolerance)
{
	json_t *entry = print->has_array
				? json_pack("{sI so}", "element_count", (json_int_t)print->count,
					    "mean", lam_json_real(print->mean))
				: json_object();
	if (print->has_array && with_tolerance)
		json_object_set_new(entry, "mean_tolerance", lam_json_real(print->tolerance));
	if (print->has_digest)
		json_object_set_new(entry, "sha256", json_string(print->digest.hex));
	return entry;
}
