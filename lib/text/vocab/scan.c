#include "text/vocab/scan.h"

#include "formats/json.h"

static void fail(lam_scan *scan)
{
	scan->failed = true;
	scan->end = scan->at;
}

static void skip_space(lam_scan *scan)
{
	const char *at = scan->at;
	while (at < scan->end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	scan->at = at;
}

bool lam_scan_take(lam_scan *scan, char c)
{
	skip_space(scan);
	bool found = scan->at < scan->end && *scan->at == c;
	scan->at += found;
	return found;
}

static void expect(lam_scan *scan, char c)
{
	if (!lam_scan_take(scan, c))
		fail(scan);
}

bool lam_scan_item(lam_scan *scan, const char *brackets, size_t index)
{
	if (index == 0)
		expect(scan, brackets[0]);
	if (lam_scan_take(scan, brackets[1]))
		return false;
	if (index > 0)
		expect(scan, ',');
	return !scan->failed;
}

/* From inside a string to past its end. Returns whether it has escapes. */
static bool skip_string(lam_scan *scan)
{
	bool escapes = false;
	const char *at = scan->at;
	for (; at < scan->end && *at != '"'; at++)
		if (*at == '\\' && at + 1 < scan->end) {
			escapes = true;
			at++;
		}
	scan->at = at;
	if (at < scan->end)
		scan->at++;
	else
		fail(scan);
	return escapes;
}

lam_str lam_scan_string(lam_scan *scan, lam_buffer *spare)
{
	expect(scan, '"');
	const char *start = scan->at;
	bool escapes = skip_string(scan);
	if (scan->failed)
		return lam_str_of("");
	size_t size = (size_t)(scan->at - start) - 1;
	if (!escapes)
		return (lam_str){ start, size };

	json_t *string = json_loadb(start - 1, size + 2, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
	if (!string)
		fail(scan);
	spare->size = 0;
	lam_buffer_add(spare, lam_json_bytes(string));
	json_decref(string);
	return lam_buffer_bytes(spare);
}

lam_str lam_scan_key(lam_scan *scan, lam_buffer *spare)
{
	lam_str key = lam_scan_string(scan, spare);
	expect(scan, ':');
	return key;
}

size_t lam_scan_natural(lam_scan *scan)
{
	skip_space(scan);
	size_t value = 0, digits = 0;
	for (; scan->at < scan->end && *scan->at >= '0' && *scan->at <= '9'; digits++)
		value = 10 * value + (size_t)(*scan->at++ - '0');
	if (digits == 0 || digits > 9)
		fail(scan);
	return value;
}

lam_str lam_scan_value(lam_scan *scan)
{
	const char *start = scan->at;
	for (size_t depth = 0; skip_space(scan), scan->at < scan->end;) {
		char c = *scan->at;
		bool closes = c == ']' || c == '}';
		if (depth == 0 && (closes || c == ','))
			break;
		depth += (size_t)((c == '[' || c == '{') - closes);
		scan->at++;
		if (c == '"')
			skip_string(scan);
	}
	return (lam_str){ start, (size_t)(scan->at - start) };
}
