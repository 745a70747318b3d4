/* values.c: a tensor's values as text. */
#include <ctype.h>

#include "show/number.h"
#include "show/show.h"

enum { EDGE = 3, WHOLE_UP_TO = 256, COLUMN = 14 };

typedef struct {
	FILE *out;
	const lam_tensor *as;
	lam_notation notation;
	size_t at[LAM_MAX_RANK];
} printer;

/* Steps to the next value, and returns how many axes have ended. */
static int advance(printer *p)
{
	int d = p->as->rank - 1;
	for (; d >= 0 && ++p->at[d] == p->as->shape[d]; d--)
		p->at[d] = 0;
	return p->as->rank - 1 - d;
}

static void repeat(FILE *out, char c, int times)
{
	while (times-- > 0)
		putc_unlocked(c, out);
}

static void separate(const printer *p, int ended)
{
	bool last = ended == p->as->rank;
	if (p->notation == LAM_AS_JSON) {
		repeat(p->out, ']', ended);
		repeat(p->out, ',', !last);
		repeat(p->out, '[', last ? 0 : ended);
	} else if (ended == 0 && p->as->rank > 1) {
		putc_unlocked(p->notation == LAM_AS_CSV ? ',' : ' ', p->out);
	} else {
		repeat(p->out, '\n', 1 + (ended > 1 && !last && p->notation == LAM_AS_TEXT));
	}
}

static bool print_slab(void *context, const void *values, size_t count, lam_err *err)
{
	printer *p = context;
	for (size_t i = 0; i < count; i++) {
		char text[LAM_NUMBER_SIZE];
		size_t length = lam_format_value(
			p->as->type, (const char *)values + i * p->as->type->bytes, text);
		if (p->notation != LAM_AS_JSON || isdigit((uint8_t)text[length - 1]))
			fwrite_unlocked(text, 1, length, p->out);
		else /* JSON has no such numbers; these are the words that its parsers know */
			fputs(*text == 'n'   ? "\"NaN\""
			      : *text == '-' ? "\"-Infinity\""
					     : "\"Infinity\"",
			      p->out);
		separate(p, advance(p));
	}
	return !ferror(p->out) || lam_fail_errno(err, "the output");
}

bool lam_show_values(FILE *out, const lam_view *view, lam_notation notation, lam_err *err)
{
	if (notation == LAM_AS_JSON && view->as.count == 0)
		fputs("[]", out);
	else if (notation == LAM_AS_JSON)
		repeat(out, '[', view->as.rank);
	return lam_view_walk(view, print_slab, &(printer){ out, &view->as, notation }, err);
}

static bool print_cell(void *context, const void *value, size_t count, lam_err *err)
{
	(void)count, (void)err;
	const printer *p = context;
	char text[LAM_NUMBER_SIZE];
	lam_format_value(p->as->type, value, text);
	fprintf(p->out, " %*s", p->as->type->kind == LAM_FLOAT ? COLUMN : COLUMN / 2, text);
	return true;
}

/* Prints what lies from an axis on, starting at the view's first value. */
static bool print_corners(FILE *out, const lam_view *view, int axis, lam_err *err)
{
	int inner = view->as.rank - axis - 1;
	if (inner < 0) {
		lam_view one = { { .type = view->as.type, .count = 1 }, view->of, view->first };
		return lam_view_walk(&one, print_cell, &(printer){ out, &one.as }, err);
	}
	size_t extent = view->as.shape[axis];
	for (size_t i = 0; i < extent; i++) {
		if (i == EDGE && extent > 2 * EDGE && view->as.count > WHOLE_UP_TO) {
			fputs(" ...", out);
			repeat(out, '\n', LAM_MIN(inner, 2));
			i = extent - EDGE;
		}
		lam_view part = *view;
		part.first += i * (size_t)view->stride[axis];
		if (!print_corners(out, &part, axis + 1, err))
			return false;
		repeat(out, '\n', i + 1 < extent ? LAM_MIN(inner, 2) : 0);
	}
	return true;
}

bool lam_show_corners(FILE *out, const lam_view *view, lam_err *err)
{
	if (view->as.count == 0)
		return true;
	bool ok = print_corners(out, view, 0, err);
	fputc('\n', out);
	return ok;
}
