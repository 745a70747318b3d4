/* slice.c: NumPy's basic indexing: an index, start:stop:step or ... for each axis. */
#include <ctype.h>

#include "formats/box.h"
#include "formats/view.h"

/* Beyond any extent, and small enough to add and negate. */
#define FAR ((long long)1 << 60)

typedef struct {
	bool ellipsis;
	int colons;
	bool given[3];
	long long number[3]; /* start, stop and step */
} subscript;

static const char *skip_blanks(const char *text)
{
	while (isspace((uint8_t)*text))
		text++;
	return text;
}

/* Returns what follows the subscript, or NULL if there is none. */
static const char *parse_subscript(const char *text, subscript *s)
{
	*s = (subscript){ .ellipsis = lam_starts_with(text, "...") };
	if (s->ellipsis)
		return skip_blanks(text + 3);
	for (;; s->colons++, text++) {
		char *end;
		long long number = strtoll(text, &end, 10);
		s->number[s->colons] = LAM_MAX(LAM_MIN(number, FAR), -FAR);
		s->given[s->colons] = end != text;
		text = skip_blanks(end);
		if (*text != ':' || s->colons == 2)
			return s->colons || s->given[0] ? text : NULL;
	}
}

/* Returns how many there are, or -1. */
static int parse(const char *text, subscript *out)
{
	text = skip_blanks(text);
	bool bracket = *text == '[';
	text = skip_blanks(text + bracket);
	int count = 0;
	while (*text && *text != ']') {
		if (count > LAM_MAX_RANK || !(text = parse_subscript(text, &out[count++])))
			return -1;
		if (*text != ',')
			break;
		text = skip_blanks(text + 1);
	}
	return (*text == ']') == bracket && !*skip_blanks(text + bracket) ? count : -1;
}

static long long bound(const subscript *s, int which, long long extent, bool backwards)
{
	long long low = backwards ? -1 : 0, high = extent + low, n = s->number[which];
	if (!s->given[which])
		return (which == 0) == backwards ? high : low;
	return n < 0 ? LAM_MAX(n + extent, low) : LAM_MIN(n, high);
}

/* Applies a subscript to an axis of `from`, which adds at most one axis to `to`. */
static bool narrow(lam_view *to, const lam_view *from, int axis, const subscript *s, lam_err *err)
{
	long long extent = (long long)from->as.shape[axis], start = s->number[0];
	if (s->colons == 0) {
		if (start < -extent || start >= extent)
			return lam_fail(err, "index %lld is outside axis %d, whose extent is %lld",
					start, axis, extent);
		start += start < 0 ? extent : 0;
	} else {
		long long step = s->given[2] ? s->number[2] : 1;
		if (step == 0)
			return lam_fail(err, "a step cannot be zero");
		start = bound(s, 0, extent, step < 0);
		long long stop = bound(s, 1, extent, step < 0);
		long long distance = step < 0 ? start - stop : stop - start;
		size_t count = lam_ceil_div((size_t)LAM_MAX(distance, 0), (size_t)llabs(step));
		to->as.shape[to->as.rank] = count;
		to->stride[to->as.rank++] = from->stride[axis] * (count > 1 ? step : 1);
	}
	to->first += (size_t)(start * from->stride[axis]);
	return true;
}

static bool apply(lam_view *view, const subscript *subscripts, int count, lam_err *err)
{
	int ellipses = 0, ellipsis_at = count;
	for (int i = 0; i < count; i++)
		if (subscripts[i].ellipsis)
			ellipses++, ellipsis_at = i;
	int whole = view->as.rank - (count - ellipses);
	if (ellipses > 1)
		return lam_fail(err, "... can stand only once");
	if (whole < 0)
		return lam_fail(err, "too many indices for %d axes", view->as.rank);

	lam_view from = *view;
	view->as.rank = 0;
	for (int axis = 0; axis < from.as.rank; axis++) {
		const subscript *s = axis < ellipsis_at		  ? &subscripts[axis]
				     : axis < ellipsis_at + whole ? &(subscript){ .colons = 1 }
								  : &subscripts[axis - whole + 1];
		if (!narrow(view, &from, axis, s, err))
			return false;
	}
	view->as.count = lam_volume(view->as.rank, view->as.shape);
	return true;
}

bool lam_view_slice(lam_view *view, const char *slice, lam_err *err)
{
	subscript subscripts[LAM_MAX_RANK + 1] = { 0 };
	int count = parse(slice, subscripts);
	if (count < 0)
		return lam_fail(err,
				"slice %s: expected an index or start:stop:step for each axis, "
				"such as 0,-8:",
				slice);
	return apply(view, subscripts, count, err) ||
	       lam_fail_within(err, "%s[%s]", view->as.name, slice);
}
