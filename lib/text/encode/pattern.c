#include "text/encode/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/buffer.h"
#include "base/cli.h"
#include "text/vocab/pre_tokenizers.h"

/* PCRE2's own \s also takes U+180E, which Unicode no longer counts as white space. */
#define SPACE "\\t-\\r\\x{85}\\p{Z}"

/* A stranger's pattern could take for ever, so each item that it tries and each byte that it passes
 * costs a step. That is several times slower, and known patterns are spared it. PCRE2's own limit
 * would not do: it counts only backtracking, and starts anew at each match. */
enum { FIRST_STEPS = 1 << 20, STEPS_PER_BYTE = 16, STEPS_PER_START = 1024 };

struct lam_pattern {
	pcre2_code *code;
	pcre2_match_data *match;
	pcre2_match_context *limits;
	const size_t *ends; /* of the match */
	int64_t steps;	    /* that are left */
	size_t start, at;   /* of the match that is being tried */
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

static pcre2_code *compile(lam_str source, bool counted, lam_err *err)
{
	int error;
	size_t offset;
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)source.data, source.size,
			      PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C |
				      (counted ? PCRE2_AUTO_CALLOUT : 0),
			      &error, &offset, NULL);
	if (!code) {
		fail_with(error, err);
		return NULL;
	}
	uint32_t references; /* one could compare a whole text in a single step */
	pcre2_pattern_info(code, PCRE2_INFO_BACKREFMAX, &references);
	if (references) {
		lam_err_set(err, "a back reference is not supported");
		pcre2_code_free(code);
		return NULL;
	}
	pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); /* where this fails, pcre2_match interprets */
	return code;
}

static int count_step(pcre2_callout_block *now, void *context)
{
	lam_pattern *p = context;
	if (now->start_match != p->start) {
		p->start = p->at = now->start_match;
		p->steps += STEPS_PER_START;
	}
	p->steps -= 1 + llabs((long long)(now->current_position - p->at));
	p->at = now->current_position;
	return p->steps < 0 ? PCRE2_ERROR_MATCHLIMIT : 0;
}

lam_pattern *lam_pattern_compile(const char *source, lam_err *err)
{
	lam_buffer ours = { 0 };
	pcre2_code *code =
		translate(source, &ours, err)
			? compile(lam_buffer_bytes(&ours), !lam_pattern_is_known(source), err)
			: NULL;
	free(ours.data);
	if (!code) {
		lam_err_prefix(err, "the pre-tokenizer's pattern");
		return NULL;
	}
	lam_pattern *pattern = lam_alloc(1, sizeof *pattern);
	*pattern = (lam_pattern){ code, pcre2_match_data_create(1, NULL),
				  pcre2_match_context_create(NULL), .steps = FIRST_STEPS };
	if (!pattern->match || !pattern->limits)
		lam_cli_out_of_memory();
	pcre2_set_match_limit(pattern->limits, UINT32_MAX);
	pcre2_set_callout(pattern->limits, count_step, pattern);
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
	if (at == 0) {
		pattern->steps += STEPS_PER_BYTE * (int64_t)text.size;
		pattern->start = SIZE_MAX;
	}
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
