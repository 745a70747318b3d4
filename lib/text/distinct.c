#include "text/distinct.h"

void lam_distinct_read(lam_distinct *d, const int32_t *sequence, size_t length, size_t width)
{
	if (width > d->width) {
		lam_distinct_free(d);
		d->ids = lam_alloc(width, sizeof *d->ids);
		d->since = lam_alloc(width, sizeof *d->since);
		d->width = width;
	}
	while (d->length < length) {
		int32_t id = sequence[d->length++];
		if ((size_t)id < d->width && !d->since[id]) {
			d->since[id] = d->length;
			d->ids[d->count++] = id;
		}
	}
}

void lam_distinct_rewind(lam_distinct *d, size_t length)
{
	while (d->count && d->since[d->ids[d->count - 1]] > length)
		d->since[d->ids[--d->count]] = 0;
	d->length = LAM_MIN(d->length, length);
}

void lam_distinct_free(lam_distinct *d)
{
	free(d->ids);
	free(d->since);
	*d = (lam_distinct){ 0 };
}
