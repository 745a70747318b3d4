/* JSON is read as Python and text editors really write it. */
#include "formats/json.h"

#include "check.h"

static void reads_as(const char *text, const char *plain)
{
	lam_err err = { 0 };
	json_t *got = lam_json_parse(lam_str_of(text), "test", &err);
	json_t *want = json_loads(plain, 0, NULL);
	CHECK(json_equal(got, want), "%s: %s", text, err.text);
	json_decref(got);
	json_decref(want);
}

int main(void)
{
	reads_as("\xef\xbb\xbf{\r\n\"a\": 1\r\n}\r\n\r\n", "{\"a\": 1}");
	reads_as("[1000000000000000000000000000000, 7, 0.5]", "[1e30, 7, 0.5]");
	reads_as("[9223372036854775807, -9223372036854775809, 1.0, 0.12345678901234567890123]",
		 "[9223372036854775807, -9223372036854775809.0, 1.0, 0.12345678901234567890123]");
	reads_as("[NaN,NaN,-Infinity, Infinity, -1]",
		 "[\"NaN\", \"NaN\", \"-Infinity\", \"Infinity\", -1]");
	reads_as("[\"NaN \\\" NaN \\\\\", NaN]", "[\"NaN \\\" NaN \\\\\", \"NaN\"]");

	lam_err err;
	CHECK(!lam_json_parse(lam_str_of("[NaN,\n\n oops]"), "test", &err));
	CHECK(lam_starts_with(err.text, "test: line 3: bad JSON"), "%s", err.text);
}
