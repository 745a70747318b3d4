/* stream_source.c: a saved stream as a source. The frames of one name join along the rows.
 * Where several layers send one label, each name ends in its layer: k.13, k.14. */
#include <unistd.h>

#include "formats/json.h"
#include "formats/stream.h"

enum { MAX_NAMES = 4096 };

typedef struct {
	size_t end; /* the values in this frame and those before */
	const uint8_t *values;
} piece;

typedef struct {
	const char *label;
	int layer;
	size_t width, count, capacity;
	piece *pieces;
} series;

typedef struct {
	size_t count;
	series all[MAX_NAMES]; /* in the order in which they began */
	json_t *layers_of;     /* each label's layers, and for each of those its series' index */
} catalog;

static series *series_of(lam_source *source, const lam_frame *frame)
{
	catalog *c = source->private;
	json_t *layers = json_object_get(c->layers_of, frame->tensor);
	if (!layers)
		json_object_set_new_nocheck(c->layers_of, frame->tensor, layers = json_object());
	char layer[24];
	lam_put_decimal(layer, (uint64_t)frame->layer);
	const json_t *index = json_object_get(layers, layer);
	if (index)
		return &c->all[json_integer_value(index)];
	if (c->count == MAX_NAMES)
		return NULL;
	json_object_set_new(layers, layer, json_integer((json_int_t)c->count));
	c->all[c->count] = (series){ lam_arena_format(&source->arena, "%s", frame->tensor),
				     frame->layer, frame->width };
	return &c->all[c->count++];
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
	const catalog *c = source->private;
	return json_object_size(json_object_get(c->layers_of, s->label)) == 1
		       ? s->label
		       : lam_arena_format(&source->arena, "%s.%d", s->label, s->layer);
}

static bool recognizes(const char *path, const lam_file *file)
{
	(void)path;
	return file && lam_stream_recognizes(lam_file_bytes(file));
}

static bool open_stream(lam_source *source, const lam_file *file, lam_err *err)
{
	catalog *c = source->private = lam_arena_alloc(&source->arena, 1, sizeof *c);
	c->layers_of = json_object();
	lseek(file->fd, 0, SEEK_SET);
	lam_stream_reader *reader = lam_stream_reader_open(file->fd, source->path);
	bool ok = gather(source, file, reader, err);
	lam_stream_reader_close(reader);
	for (series *s = c->all; ok && s < c->all + c->count; s++) {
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
	catalog *c = source->private;
	for (size_t i = 0; i < c->count; i++)
		free(c->all[i].pieces);
	json_decref(c->layers_of);
}

const lam_format_row lam_stream_format = { "stream", recognizes, open_stream, read_frames,
					   .close = close_stream };
