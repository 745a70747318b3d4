/* cli.c: how a tool reports and ends. The option parser is in options.c. */
#include "base/cli.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/mem.h"
#include "base/str.h"

/* When one stage of a pipeline fails, its neighbours fail too. So a pipeline gives each a
 * descriptor for its last words, in LAM_ERROR_FD, and prints only those of the stage at fault. */
static int last_words = STDERR_FILENO;

/* One write, so that the messages of a pipeline's stages do not mingle. */
static void say(int fd, const char *message)
{
	char line[4 * sizeof(lam_err)];
	FILE *out = fmemopen(line, sizeof line, "w");
	if (!out)
		lam_cli_out_of_memory();
	fprintf(out, "%s: ", program_invocation_short_name);
	lam_str_print(out, lam_str_of(message));
	fclose(out);
	dprintf(fd, "%.*s\n", (int)sizeof line, line);
}

static void say_raw(const char *text)
{
	if (write(last_words, text, strlen(text)) < 0)
		_exit(LAM_EXIT_TROUBLE);
}

/* Safe in a signal handler. */
static _Noreturn void die_of(const char *path, const char *cause)
{
	static atomic_flag said = ATOMIC_FLAG_INIT; /* every thread may fault at once */
	while (atomic_flag_test_and_set(&said))
		pause();
	const char *parts[] = { program_invocation_short_name, ": ", path, ": ", cause, "\n" };
	for (size_t i = 0; i < LAM_COUNT(parts); i++)
		say_raw(parts[i]);
	_exit(LAM_EXIT_TROUBLE);
}

static void on_bus_error(int number, siginfo_t *info, void *context)
{
	(void)number, (void)context;
	const char *path = lam_file_path_at(info->si_addr); /* any other mapping is scratch room */
	die_of(path ? path : "temporary file",
	       path ? "cut short or unreadable while in use" : "No space left on device");
}

static _Atomic(const char *) suspect;

static void on_crash(int number)
{
	if (suspect)
		die_of(suspect, "is damaged: the library that reads it crashed");
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_crashes(void)
{
	static char stack[1 << 16]; /* for when a cycle in the file has used up the usual one */
	sigaltstack(&(stack_t){ stack, 0, sizeof stack }, NULL);
	const struct sigaction action = { .sa_handler = on_crash, .sa_flags = SA_ONSTACK };
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	sigaction(SIGABRT, &action, NULL);
}

void lam_cli_suspect(const char *path)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, catch_crashes);
	suspect = path;
}

void lam_cli_start(void)
{
	signal(SIGPIPE, SIG_DFL); /* a parent may have left it ignored */
	signal(SIGXFSZ, SIG_IGN); /* so that a file size limit reads like a full disk */
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
		  NULL);
	const char *fd = getenv("LAM_ERROR_FD");
	if (fd) {
		last_words = (int)strtol(fd, NULL, 10);
		prctl(PR_SET_PDEATHSIG, SIGTERM); /* nor does a stage outlive its pipeline */
	}
}

void lam_cli_note(const char *format, ...)
{
	lam_err note;
	va_list args;
	va_start(args, format);
	vsnprintf(note.text, sizeof note.text, format, args);
	va_end(args);
	say(STDERR_FILENO, note.text);
}

void lam_cli_die(const lam_err *err)
{
	say(last_words, err->text);
	exit(LAM_EXIT_TROUBLE);
}

void lam_cli_usage(const char *format, ...)
{
	lam_err problem;
	va_list args;
	va_start(args, format);
	vsnprintf(problem.text, sizeof problem.text, format, args);
	va_end(args);
	lam_err line;
	lam_err_set(&line, "%s (see --help)", problem.text);
	lam_cli_die(&line);
}

void lam_cli_out_of_memory(void)
{
	say_raw(program_invocation_short_name);
	say_raw(": out of memory\n");
	exit(LAM_EXIT_TROUBLE);
}

void lam_cli_refuse_terminal(const char *what, const char *hint)
{
	if (isatty(STDOUT_FILENO))
		lam_cli_usage("%s is binary and standard output is a terminal: %s", what, hint);
}

void lam_cli_spare(const char *output, const char *input)
{
	if (output && input && lam_same_path(output, input))
		lam_cli_usage("%s: is an input, and will not be overwritten", output);
}

int lam_cli_finish(int status)
{
	lam_err err;
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	lam_err_set_errno(&err, "standard output");
	lam_cli_die(&err);
}
