/* stream_source.c: a saved stream as a source. The frames of one name join along the rows.
 * Where several layers send one label, each name ends in its layer: k.13, k.14. */
#include <unistd.h>

#include "formats/source.h"
#include "formats/stream.h"

enum { MAX_NAMES = 4096 };

typedef struct {
	size_t end; /* the values in this frame and those before */
	const uint8_t *values;
} piece;

typedef struct series {
	const char *label;
	int layer;
	size_t width, count, capacity;
	piece *pieces;
	struct series *next;
} series;

static series *series_of(lam_source *source, const lam_frame *frame)
{
	series *s = source->private, *last = NULL;
	size_t names = 0;
	for (; s; last = s, s = s->next, names++)
		if (s->layer == frame->layer && strcmp(s->label, frame->tensor) == 0)
			return s;
	if (names == MAX_NAMES)
		return NULL;
	s = lam_arena_alloc(&source->arena, 1, sizeof *s);
	*s = (series){ lam_arena_format(&source->arena, "%s", frame->tensor), frame->layer,
		       frame->width };
	if (last)
		last->next = s;
	else
		source->private = s;
	return s;
}

static size_t values_before(const series *s, size_t index)
{
	return index ? s->pieces[index - 1].end : 0;
}

static bool gather(lam_source *source, const lam_file *file, lam_stream_reader *reader,
		   lam_err *err)
{
	for (size_t offset = 0;;) {
		const lam_frame *frame;
		if (!lam_stream_read(reader, &frame, err))
			return false;
		if (!frame)
			return true;
		size_t values_at, size = lam_stream_last_bytes(reader, &values_at).size;
		series *s = series_of(source, frame);
		if (!s)
			return lam_fail(err, "%s: more than %d names", source->path, MAX_NAMES);
		if (s->width != frame->width)
			return lam_fail(err, "%s: the rows of %s change in width from %zu to %zu",
					source->path, s->label, s->width, frame->width);
		if (offset + size > file->size)
			return lam_fail(err, "%s: is still being written", source->path);
		s->pieces = lam_grow(s->pieces, &s->capacity, s->count + 1, sizeof *s->pieces);
		s->pieces[s->count] =
			(piece){ values_before(s, s->count) + frame->rows * frame->width,
				 file->data + offset + values_at };
		s->count++;
		offset += size;
	}
}

static const char *name_of(lam_source *source, const series *s)
{
	for (const series *other = source->private; other; other = other->next)
		if (other != s && strcmp(other->label, s->label) == 0)
			return lam_arena_format(&source->arena, "%s.%d", s->label, s->layer);
	return s->label;
}

static bool recognizes(const char *path, const lam_file *file)
{
	(void)path;
	return file && lam_stream_recognizes(lam_file_bytes(file));
}

static bool open_stream(lam_source *source, const lam_file *file, lam_err *err)
{
	lseek(file->fd, 0, SEEK_SET);
	lam_stream_reader *reader = lam_stream_reader_open(file->fd, source->path);
	bool ok = gather(source, file, reader, err);
	lam_stream_reader_close(reader);
	for (series *s = source->private; ok && s; s = s->next) {
		lam_tensor tensor = { name_of(source, s),
				      &lam_types[LAM_F32],
				      2,
				      { values_before(s, s->count) / s->width, s->width },
				      .private = s };
		ok = lam_source_add(source, tensor, 0, err);
	}
	return ok;
}

static bool read_frames(const lam_tensor *tensor, size_t first, size_t count, void *out,
			lam_err *err)
{
	(void)err;
	const series *s = tensor->private;
	size_t i = 0;
	for (size_t high = s->count; i < high;) {
		size_t middle = (i + high) / 2;
		if (s->pieces[middle].end <= first)
			i = middle + 1;
		else
			high = middle;
	}
	for (size_t end = first + count; first < end; i++) {
		size_t n = LAM_MIN(end, s->pieces[i].end) - first;
		out = mempcpy(out,
			      s->pieces[i].values + (first - values_before(s, i)) * sizeof(float),
			      n * sizeof(float));
		first += n;
	}
	return true;
}

static void close_stream(lam_source *source)
{
	for (const series *s = source->private; s; s = s->next)
		free(s->pieces);
}

const lam_format_row lam_stream_format = { "stream", recognizes, open_stream, read_frames,
					   .close = close_stream };
