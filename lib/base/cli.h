/* cli.h: what every tool does alike. This is the only part of the library that prints or exits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/err.h"

enum { LAM_EXIT_OK, LAM_EXIT_DIFFER, LAM_EXIT_TROUBLE };

typedef struct {
	const char **items;
	size_t count;
} lam_words;

/* One row of the table that feeds the parser and --help. Exactly one target is set, and what it
 * holds beforehand is the default. */
typedef struct {
	char letter;	   /* or 0 */
	const char *name;  /* without dashes; NULL for an operand */
	const char *value; /* how --help calls the value */
	const char *help;
	bool *flag;
	int64_t *integer;
	double *real;
	uint64_t *size; /* bytes, with an optional K, M, G or T, in powers of 1024 */
	int *choice;	/* an index into value, which reads "one|two" */
	const char **text;
	lam_words *words; /* may be repeated */
	double min, max;
	bool required;
} lam_opt;

/* clang-format off */
#define LAM_OPT_FLAG(c, name, to, help)			{ c, name, NULL, help, .flag = (to) }
#define LAM_OPT_INT(c, name, value, to, lo, hi, help)	{ c, name, value, help, .integer = (to), .min = (lo), .max = (double)(hi) }
#define LAM_OPT_REAL(c, name, value, to, lo, hi, help)	{ c, name, value, help, .real = (to), .min = (lo), .max = (hi) }
#define LAM_OPT_SIZE(c, name, to, help)			{ c, name, "SIZE", help, .size = (to) }
#define LAM_OPT_CHOICE(c, name, choices, to, help)	{ c, name, choices, help, .choice = (to) }
#define LAM_OPT_TEXT(c, name, value, to, help)		{ c, name, value, help, .text = (to) }
#define LAM_OPT_WORDS(c, name, value, to, help)		{ c, name, value, help, .words = (to) }
#define LAM_ARG(value, to, help)			{ 0, NULL, value, help, .text = (to), .required = true }
#define LAM_ARG_OPTIONAL(value, to, help)		{ 0, NULL, value, help, .text = (to) }
#define LAM_ARG_REST(value, to, help)			{ 0, NULL, value, help, .words = (to) }
#define LAM_OPT_END					{ 0 }
/* clang-format on */

/* Fills in the targets, answers --help and --version, and exits on a bad command line.
 * Options and operands may mix; "--" ends the options. */
void lam_cli_parse(int argc, char **argv, const char *summary, const lam_opt *opts);

/* Reads a size as LAM_OPT_SIZE does. */
bool lam_size_parse(const char *word, uint64_t *size);

/* Makes a closed standard output end the tool silently, and a mapped file that was cut short end
 * it with one line. lam_cli_parse calls it. */
void lam_cli_start(void);

/* For the time in which another's library reads a file: a crash then ends the tool with one line
 * that names it. NULL ends that time. */
void lam_cli_suspect(const char *path);

/* Each prints "tool: message" on standard error. All but the first exit with LAM_EXIT_TROUBLE. */
LAM_PRINTF(1) void lam_cli_note(const char *format, ...);
_Noreturn void lam_cli_die(const lam_err *err);
LAM_PRINTF(1) _Noreturn void lam_cli_usage(const char *format, ...);
_Noreturn void lam_cli_out_of_memory(void);

/* Exits if standard output is a terminal. `what` names the binary data, and `hint` a way on. */
void lam_cli_refuse_terminal(const char *what, const char *hint);

/* Exits if the two are one file: for an input that is not open when the output is. Takes NULLs. */
void lam_cli_spare(const char *output, const char *input);

/* Returns status, once standard output is known to have been written whole. */
int lam_cli_finish(int status);
