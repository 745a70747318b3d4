#include "text/encode/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "base/cli.h"

/* PCRE2's own \s also takes U+180E, which Unicode no longer counts as white space. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"

/* Real patterns go over a run of characters a few times at most, and a runaway one is stopped. */
enum { STEPS_PER_BYTE = 16, LEAST_STEPS = 1 << 20 };

struct lam_pattern {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	const size_t *ends; /* of the match */
};

/* Returns the syntax at `at` that the two libraries would read differently, or NULL. */
static const char *ambiguity(const char *at, bool in_class, bool after_count)
{
	if (in_class && (*at == '[' || lam_starts_with(at, "&&")))
		return "a nested class";
	if (after_count && *at == '+')
		return "+ after a count";
	return at[0] == '\\' && at[1] && strchr("hHKv", at[1]) ? "\\h, \\K or \\v" : NULL;
}

static bool translate(const char *source, lam_buffer *out, lam_err *err)
{
	bool in_class = false, in_count = false, after_count = false;
	for (const char *at = source; *at;) {
		const char *unclear = ambiguity(at, in_class, after_count);
		if (unclear)
			return lam_fail(err, "%s is not supported", unclear);
		lam_str item = { at, at[0] == '\\' && at[1] ? 2 : 1 };
		if (item.size == 2 && strchr("pPx", at[1]) && at[2] == '{' && strchr(at, '}'))
			item.size = strcspn(at, "}") + 1;
		after_count = in_count && *at == '}';
		in_count = !in_class && !after_count && (in_count || *at == '{');
		in_class = *at == '[' || (in_class && *at != ']');
		at += item.size;
		if (lam_str_is(item, "\\s"))
			item = lam_str_of(in_class ? SPACE : "[" SPACE "]");
		else if (lam_str_is(item, "\\S") && !in_class)
			item = lam_str_of("[^" SPACE "]");
		lam_buffer_add(out, item);
	}
	return true;
}

static bool fail_with(int code, lam_err *err)
{
	if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
		lam_cli_out_of_memory();
	PCRE2_UCHAR message[256];
	pcre2_get_error_message(code, message, sizeof message);
	return lam_fail(err, "%s", (const char *)message);
}

static pcre2_code *compile(lam_str source, lam_err *err)
{
	int error;
	size_t offset;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)source.data, source.size,
			      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C,
			      &error, &offset, NULL);
	if (code) /* where this fails, pcre2_match interprets */
		pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
	else
		fail_with(error, err);
	return code;
}

lam_pattern *lam_pattern_compile(const char *source, lam_err *err)
{
	lam_buffer ours = { 0 };
	pcre2_code *code =
		translate(source, &ours, err) ? compile(lam_buffer_bytes(&ours), err) : NULL;
	free(ours.data);
	if (!code) {
		lam_err_prefix(err, "the pre-tokenizer's pattern");
		return NULL;
	}
	lam_pattern *pattern = lam_alloc(1, sizeof *pattern);
	*pattern = (lam_pattern){ code, pcre2_match_data_create(1, NULL),
				  pcre2_match_context_create(NULL) };
	if (!pattern->match || !pattern->limits)
		lam_cli_out_of_memory();
	pattern->ends = pcre2_get_ovector_pointer(pattern->match);
	return pattern;
}

void lam_pattern_free(lam_pattern *pattern)
{
	if (!pattern)
		return;
	pcre2_match_context_free(pattern->limits);
	pcre2_match_data_free(pattern->match);
	pcre2_code_free(pattern->code);
	free(pattern);
}

bool lam_pattern_find(lam_pattern *pattern, lam_str text, size_t at, lam_span *found, lam_err *err)
{
	if (at == 0)
		pcre2_set_match_limit(
			pattern->limits,
			(uint32_t)LAM_MIN(LEAST_STEPS + STEPS_PER_BYTE * text.size, UINT32_MAX));
	int result =
		pcre2_match(pattern->code, (PCRE2_SPTR)text.data, text.size, at,
			    PCRE2_NO_UTF_CHECK | PCRE2_NOTEMPTY, pattern->match, pattern->limits);
	if (result >= 0)
		*found = (lam_span){ pattern->ends[0], pattern->ends[1] };
	else if (result == PCRE2_ERROR_NOMATCH)
		*found = (lam_span){ text.size, text.size };
	else
		return fail_with(result, err) ||
		       lam_fail_within(err, "the pre-tokenizer's pattern");
	return true;
}
