/* label_map.c: the file of --map, which has two labels on each line. */
#include "compare/labels.h"
#include "formats/mistakes.h"

#define BLANKS " \t\r"

enum { MAX_SIZE = 1 << 16 };

static int by_first(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *lam_label_map_find(const lam_label_map *map, const char *label)
{
	const char **pair =
		map->count ? bsearch(&label, map->pairs, map->count, sizeof *map->pairs, by_first)
			   : NULL;
	return pair ? pair[1] : NULL;
}

/* The name that we know is the translation, whichever side of the line it is on. */
static bool add_line(lam_label_map *map, char *line)
{
	char *rest;
	line[strcspn(line, "#")] = '\0';
	const char *from = strtok_r(line, BLANKS, &rest);
	if (!from)
		return true;
	const char *to = strtok_r(NULL, BLANKS, &rest);
	if (!to || strtok_r(NULL, BLANKS, &rest))
		return false;
	const lam_label_map none = { 0 };
	bool reversed = lam_label_of(from, &none).known && !lam_label_of(to, &none).known;
	map->pairs[map->count][reversed] = from;
	map->pairs[map->count++][!reversed] = to;
	return true;
}

static bool parse(lam_label_map *map, lam_str bytes, lam_err *err)
{
	if (lam_mistaken_file(bytes))
		return lam_fail(err, "%s", lam_mistaken_file(bytes));
	if (bytes.size > MAX_SIZE || memchr(bytes.data, 0, bytes.size))
		return lam_fail(err, "a map is UTF-8 text of at most %d bytes", MAX_SIZE);
	char *text = lam_arena_format(&map->arena, "%.*s", (int)bytes.size, bytes.data);
	const char *line_end = strchr(text, '\n') ? "\n" : "\r";
	map->pairs = lam_arena_alloc(&map->arena, bytes.size / 2 + 1, sizeof *map->pairs);
	for (size_t line = 1; text; line++)
		if (!add_line(map, strsep(&text, line_end)))
			return lam_fail(err, "line %zu: expected two labels", line);

	qsort(map->pairs, map->count, sizeof *map->pairs, by_first);
	for (size_t i = 1; i < map->count; i++) {
		const char **a = map->pairs[i - 1], **b = map->pairs[i];
		if (strcmp(a[0], b[0]) == 0 && strcmp(a[1], b[1]) != 0)
			return lam_fail(err, "%s stands for both %s and %s", a[0], a[1], b[1]);
	}
	return true;
}

bool lam_label_map_read(lam_label_map *map, const char *path, lam_err *err)
{
	lam_file *file = lam_file_open_warily(path, 2 * (size_t)MAX_SIZE, NULL, err);
	bool ok = file && (parse(map, lam_str_without_bom(lam_file_bytes(file)), err) ||
			   lam_fail_within(err, "%s", file->path));
	lam_file_close(file);
	return ok;
}
