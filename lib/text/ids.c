/* ids.c: reads a word at a time, so that input which is not ids is refused at its first bytes. */
#include "text/ids.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"
#include "formats/mistakes.h"
#include "formats/stream.h"

#define TOO_MANY "more than the limit of %zu ids"

enum { LONGEST_WORD = 24 };

struct lam_ids_reader {
	int fd;
	char *name;
	size_t vocabulary, longest, line_number;

	lam_ids_line line;
	int32_t *ids;
	size_t capacity;
	bool drafting; /* a ? came earlier on this line */

	bool ended;
	int failure; /* errno, if the input ended because a read failed */
	size_t at, size;
	unsigned char buffer[1 << 16];
};

lam_ids_reader *lam_ids_reader_open(int fd, const char *name, size_t vocabulary, size_t longest)
{
	lam_ids_reader *r = lam_alloc(1, sizeof *r);
	r->fd = fd;
	r->name = lam_format("%s", name);
	r->vocabulary = LAM_MIN(vocabulary, (size_t)INT32_MAX);
	r->longest = longest;
	return r;
}

void lam_ids_reader_close(lam_ids_reader *reader)
{
	if (!reader)
		return;
	free(reader->ids);
	free(reader->name);
	free(reader);
}

static int peek(lam_ids_reader *r)
{
	if (r->at == r->size && !r->ended) {
		ssize_t got = TEMP_FAILURE_RETRY(read(r->fd, r->buffer, sizeof r->buffer));
		r->failure = got < 0 ? errno : 0;
		r->ended = got <= 0;
		r->at = 0;
		r->size = r->ended ? 0 : (size_t)got;
	}
	return r->ended ? EOF : r->buffer[r->at];
}

/* Returns false at the end of the line, which it consumes. A ? is a word wherever it stands. */
static bool next_word(lam_ids_reader *r, char word[LONGEST_WORD + 1])
{
	int c;
	while ((c = peek(r)) != '\n' && c != '\r' && isspace(c))
		r->at++;
	size_t n = 0;
	while (n < LONGEST_WORD && c != EOF && !isspace(c) && !(c == '?' && n)) {
		word[n++] = c ? (char)c : '\1'; /* a zero would hide the rest of the word */
		r->at++;
		c = c == '?' ? ' ' : peek(r);
	}
	word[n] = 0;
	if (!n && c != EOF) /* it does not wait to see whether an LF follows a CR */
		r->at += 1 + (c == '\r' && r->at + 1 < r->size && r->buffer[r->at + 1] == '\n');
	return n;
}

static bool parse_number(const char *word, size_t *value)
{
	size_t digits = strspn(word, "0123456789");
	*value = strtoull(word, NULL, 10);
	return digits && digits < 19 && !word[digits];
}

static bool refuse_word(const char *word, lam_err *err)
{
	const char *why = lam_stream_recognizes(lam_str_of(word))
				  ? "a stream of tensors, not token ids; are the stages in order?"
				  : lam_mistaken_file(lam_str_of(word));
	return why ? lam_fail(err, "%s", why)
		   : lam_fail(err, "\"%s\" is not a token id (token-encode makes ids from text)",
			      word);
}

static bool take_word(lam_ids_reader *r, const char *word, lam_err *err)
{
	lam_ids_line *line = &r->line;
	if (word[0] == '@') {
		if (line->count || line->rewinds)
			return lam_fail(err, "%s must come first on its line", word);
		line->rewinds = true;
		return parse_number(word + 1, &line->position) ||
		       lam_fail(err, "\"%s\" is not a position", word);
	}
	if (word[0] == '?') {
		if (!line->count || r->drafting)
			return lam_fail(err, "a ? must follow an id, and stand once on a line");
		return r->drafting = true;
	}
	size_t id;
	if (!parse_number(word, &id))
		return refuse_word(word, err);
	if (id >= r->vocabulary)
		return lam_fail(err, "id %zu is out of range: the model has %zu tokens", id,
				r->vocabulary);
	if (line->count == r->longest)
		return lam_fail(err, TOO_MANY, r->longest);
	line->ids = r->ids = lam_grow(r->ids, &r->capacity, line->count + 1, sizeof *r->ids);
	r->ids[line->count++] = (int32_t)id;
	line->drafts += r->drafting;
	return true;
}

static bool read_line(lam_ids_reader *r, lam_err *err)
{
	char word[LONGEST_WORD + 1] = "";
	r->line_number++;
	while (next_word(r, word)) {
		const char *bare =
			r->line_number == 1 ? lam_str_without_bom(lam_str_of(word)).data : word;
		if (*bare && !take_word(r, bare, err))
			return lam_fail_within(err, "%s: line %zu", r->name, r->line_number);
	}
	return !r->failure || lam_fail(err, "%s: %s", r->name, strerror(r->failure));
}

bool lam_ids_read(lam_ids_reader *reader, const lam_ids_line **line, lam_err *err)
{
	reader->line = (lam_ids_line){ 0 };
	reader->drafting = false;
	for (*line = NULL; !*line && !reader->ended;) {
		if (!read_line(reader, err))
			return false;
		if (reader->line.count || reader->line.rewinds)
			*line = &reader->line;
	}
	return true;
}

bool lam_ids_await(const lam_ids_reader *reader, int other)
{
	struct pollfd watched[] = { { reader->fd, POLLIN }, { other } };
	return reader->at < reader->size || reader->ended ||
	       TEMP_FAILURE_RETRY(poll(watched, 2, -1)) < 0 || watched[0].revents;
}

static bool join_lines(lam_ids_reader *r, int32_t **ids, size_t *count, lam_err *err)
{
	size_t capacity = 0;
	for (const lam_ids_line *line; lam_ids_read(r, &line, err);) {
		if (!line)
			return *count || lam_fail(err, "%s: has no ids", r->name);
		size_t at = line->rewinds ? line->position : *count;
		if (at > *count)
			return lam_fail(err, "%s: @%zu is past the end", r->name, at);
		if (at + line->count > r->longest)
			return lam_fail(err, "%s: " TOO_MANY, r->name, r->longest);
		*ids = lam_grow(*ids, &capacity, at + line->count, sizeof **ids);
		for (*count = at; *count < at + line->count; ++*count)
			(*ids)[*count] = line->ids[*count - at];
	}
	return false;
}

bool lam_ids_read_file(const char *path, size_t vocabulary, lam_ids_line *all, lam_arena *arena,
		       lam_err *err)
{
	const char *name;
	int fd = lam_open_input(path, &name, err);
	if (fd < 0)
		return false;
	lam_ids_reader *reader = lam_ids_reader_open(fd, name, vocabulary, LAM_MAX_IDS);
	int32_t *ids = NULL;
	size_t count = 0;
	bool ok = join_lines(reader, &ids, &count, err);
	if (ok)
		*all = (lam_ids_line){ .count = count,
				       .ids = memcpy(lam_arena_alloc(arena, count, sizeof *ids),
						     ids, count * sizeof *ids) };
	free(ids);
	lam_ids_reader_close(reader);
	close(fd);
	return ok;
}

static char *put_number(char *out, size_t value)
{
	out = lam_put_decimal(out, value);
	*out++ = ' ';
	return out;
}

bool lam_ids_write(int fd, const char *name, const lam_ids_line *line, lam_err *err)
{
	char buffer[1 << 16], *out = buffer;
	if (line->rewinds) {
		*out++ = '@';
		out = put_number(out, line->position);
	}
	for (size_t i = 0; i < line->count; i++) {
		if (buffer + sizeof buffer - out < LONGEST_WORD) {
			if (!lam_write(fd, name, buffer, (size_t)(out - buffer), err))
				return false;
			out = buffer;
		}
		if (i == line->count - line->drafts)
			out = stpcpy(out, "? ");
		out = put_number(out, (size_t)line->ids[i]);
	}
	out -= out > buffer; /* the last blank */
	*out++ = '\n';
	return lam_write(fd, name, buffer, (size_t)(out - buffer), err);
}
