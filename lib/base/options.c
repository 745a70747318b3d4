/* options.c: the command line, read through a table of lam_opt. */
#include <errno.h>
#include <math.h>

#include "base/cli.h"
#include "base/mem.h"
#include "base/str.h"

enum { HELP_COLUMN = 26 };

static void print_row(const lam_opt *o)
{
	int used = o->letter ? printf("  -%c, ", o->letter) : printf(o->name ? "      " : "  ");
	if (o->name)
		used += printf("--%s ", o->name);
	if (o->value)
		used += printf("%s ", o->value);
	printf("%*s%s\n", LAM_MAX(HELP_COLUMN - used, 1), "", o->help);
}

static _Noreturn void print_help(const char *summary, const lam_opt *opts)
{
	printf("usage: %s [OPTION...]", program_invocation_short_name);
	for (const lam_opt *o = opts; o->help; o++)
		if (!o->name)
			printf(o->required ? " %s%s" : " [%s%s]", o->value, o->words ? "..." : "");
	printf("\n%s\n\n", summary);
	for (int named = 0; named < 2; named++)
		for (const lam_opt *o = opts; o->help; o++)
			if (!!o->name == named)
				print_row(o);
	print_row(&(lam_opt){ 'h', "help", .help = "print this help" });
	print_row(&(lam_opt){ 0, "version", .help = "print the version" });
	exit(lam_cli_finish(LAM_EXIT_OK));
}

static void set_number(const lam_opt *o, const char *word)
{
	char *end;
	errno = 0;
	double value = o->real ? (*o->real = strtod(word, &end))
			       : (double)(*o->integer = strtoll(word, &end, 10));
	if (errno || end == word || *end || !(value >= o->min && value <= o->max))
		lam_cli_usage("--%s %s: expected a %s from %.10g to %.10g", o->name, word,
			      o->real ? "number" : "whole number", o->min, o->max);
}

bool lam_size_parse(const char *word, uint64_t *size)
{
	static const char units[] = "KMGTkmgt";
	char *end;
	double value = strtod(word, &end);
	bool number = end != word;
	const char *unit = *end ? strchr(units, *end) : NULL;
	if (unit) {
		value = ldexp(value, 10 * (int)((unit - units) % 4 + 1));
		end += 1 + (end[1] == 'i');
	}
	end += *end == 'B' || *end == 'b';
	if (!number || *end || !(value >= 0 && value < 0x1p63))
		return false;
	*size = (uint64_t)value;
	return true;
}

static void set_choice(const lam_opt *o, const char *word)
{
	const char *choice = o->value;
	for (*o->choice = 0; *choice; ++*o->choice) {
		size_t n = strcspn(choice, "|");
		if (n == strlen(word) && strncasecmp(choice, word, n) == 0)
			return;
		choice += n + (choice[n] == '|');
	}
	lam_cli_usage("--%s %s: expected %s", o->name, word, o->value);
}

static void set(const lam_opt *o, const char *word)
{
	if (o->integer || o->real) {
		set_number(o, word);
	} else if (o->size) {
		if (!lam_size_parse(word, o->size))
			lam_cli_usage("--%s %s: expected a size, such as 512M or 1.5G", o->name,
				      word);
	} else if (o->choice) {
		set_choice(o, word);
	} else if (o->text) {
		*o->text = word;
	} else if (o->words) {
		lam_words *w = o->words;
		w->items = lam_resize(w->items, w->count + 1, sizeof *w->items);
		w->items[w->count++] = word;
	}
}

/* Takes the option at argv[0], and returns how many further words it used. */
static int take_option(char **argv, const lam_opt *opts)
{
	const char *word = argv[0];
	bool is_long = word[1] == '-';
	size_t length = is_long ? strcspn(word, "=") : 2;
	const char *attached = word[length] ? word + length + is_long : NULL;

	for (const lam_opt *o = opts; o->help; o++) {
		if (!o->name || !(is_long ? lam_str_is((lam_str){ word + 2, length - 2 }, o->name)
					  : word[1] == o->letter))
			continue;
		if (o->flag && attached)
			lam_cli_usage("--%s takes no value", o->name);
		if (!o->flag && !attached && !argv[1])
			lam_cli_usage("--%s needs a value: %s", o->name, o->value);
		if (o->flag)
			*o->flag = true;
		else
			set(o, attached ? attached : argv[1]);
		return !o->flag && !attached;
	}
	lam_cli_usage("unknown option %s", word);
}

static const lam_opt *next_operand(const lam_opt *o)
{
	while (o->name)
		o++;
	return o;
}

void lam_cli_parse(int argc, char **argv, const char *summary, const lam_opt *opts)
{
	lam_cli_start();
	const lam_opt *operand = next_operand(opts);
	bool ended = false;
	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];
		if (ended || word[0] != '-' || !word[1]) {
			if (!operand->help)
				lam_cli_usage("unexpected operand %s", word);
			set(operand, word);
			operand = operand->words ? operand : next_operand(operand + 1);
		} else if (strcmp(word, "--") == 0) {
			ended = true;
		} else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
			print_help(summary, opts);
		} else if (strcmp(word, "--version") == 0) {
			printf("%s (Lamina) %s\n", program_invocation_short_name, LAM_VERSION);
			exit(lam_cli_finish(LAM_EXIT_OK));
		} else {
			i += take_option(argv + i, opts);
		}
	}
	if (operand->required)
		lam_cli_usage("missing %s", operand->value);
}
