#include "model/range.h"

#include <ctype.h>

/* Leaves *number alone where there are no digits. */
static const char *read_number(const char *text, int *number)
{
	char *end = (char *)text;
	if (isdigit((unsigned char)*text))
		*number = (int)LAM_MIN(strtoul(text, &end, 10), 1000000ul);
	return end;
}

bool lam_range_parse(const lam_model *m, const char *text, int *first, int *end, lam_err *err)
{
	int a = 0, b = m->layers;
	const char *mark = read_number(text, &a);
	if ((*mark != ':' && *mark != '/') || *read_number(mark + 1, &b))
		return lam_fail(err, "--layers %s: expected A:B or I/N", text);
	if (b > m->layers || a >= m->layers + (*mark == '/'))
		return lam_fail(err, "--layers %s: %s has %d layers", text, m->source->path,
				m->layers);
	if (*mark == ':' ? a >= b : a < 1 || a > b)
		return lam_fail(err, "--layers %s: that is no layer at all", text);
	*first = *mark == ':' ? a : m->layers * (a - 1) / b;
	*end = *mark == ':' ? b : m->layers * a / b;
	return true;
}
