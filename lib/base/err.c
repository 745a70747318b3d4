#include "base/err.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void lam_err_set(lam_err *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->text, sizeof err->text, format, args);
	va_end(args);
}

void lam_err_set_errno(lam_err *err, const char *what)
{
	lam_err_set(err, "%s: %s", what, strerror(errno));
}

void lam_err_prefix(lam_err *err, const char *format, ...)
{
	lam_err cause = *err, context;
	va_list args;
	va_start(args, format);
	vsnprintf(context.text, sizeof context.text, format, args);
	va_end(args);
	lam_err_set(err, "%s: %s", context.text, cause.text);
}
