/* err.h: an error is one line, written once, where the facts are.
 *
 * What can fail returns bool (or NULL) and takes a lam_err last. The line names the file and the
 * cause, and has no final full stop or newline. */
#pragma once

#include <stdbool.h>

#define LAM_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

typedef struct {
	char text[1024];
} lam_err;

LAM_PRINTF(2) void lam_err_set(lam_err *err, const char *format, ...);

/* Sets the text to "what: " and errno's message. */
void lam_err_set_errno(lam_err *err, const char *what);

/* Puts "context: " before the text, for a caller that knows the file when its callee did not. */
LAM_PRINTF(2) void lam_err_prefix(lam_err *err, const char *format, ...);

static inline bool lam_false(void)
{
	return false;
}

/* The same three, to be returned. They are macros so that analyzers see the false. */
#define lam_fail(...) (lam_err_set(__VA_ARGS__), lam_false())
#define lam_fail_errno(err, what) (lam_err_set_errno(err, what), lam_false())
#define lam_fail_within(...) (lam_err_prefix(__VA_ARGS__), lam_false())
