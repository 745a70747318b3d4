#include "grad/exec/program.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "formats/bst1.h"

enum { PIECE = 1 << 16, MAX_VALUES = 1 << 28, GRACE_MS = 1000 };

/* Each has a process group, so that a hung child of a wrapper script can be killed too. The price
 * is that a terminal's interrupt reaches only us. */
static volatile sig_atomic_t groups[2];

static void pass_on(int number)
{
	for (size_t i = 0; i < LAM_COUNT(groups); i++)
		if (groups[i])
			kill(-groups[i], SIGKILL);
	signal(number, SIG_DFL);
	raise(number);
}

static int spawn(lam_program *p, const char *command, const char *mode, int out)
{
	bool is_path = strchr(command, '/') && access(command, X_OK) == 0;
	char *script = lam_format("%s \"$1\"", is_path ? "\"$0\"" : command);
	const char *words[] = { "sh", "-c", script, is_path ? command : "sh", mode, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, p->unread, STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	int failure = posix_spawn(&p->pid, "/bin/sh", &actions, &attributes, (char *const *)words,
				  environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	free(script);
	return failure;
}

bool lam_program_start(lam_program *p, const char *command, const char *mode, double timeout,
		       lam_err *err)
{
	int in[2] = { -1, -1 }, out[2] = { -1, -1 };
	bool piped = pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0;
	*p = (lam_program){ lam_format("%s %s", command, mode), timeout, 0, in[1], out[0], in[0] };
	if (!piped)
		return lam_fail_errno(err, p->name);
	fcntl(p->to, F_SETFL, O_NONBLOCK);
	int failure = spawn(p, command, mode, out[1]);
	close(out[1]);
	if (failure)
		return lam_fail(err, "%s: %s", p->name, strerror(failure));

	groups[groups[0] != 0] = p->pid;
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM, SIGPIPE };
	for (size_t i = 0; i < LAM_COUNT(endings); i++)
		if (signal(endings[i], pass_on) == SIG_IGN)
			signal(endings[i], SIG_IGN);
	return true;
}

/* Returns its wait status. It is reaped last, so that its group's number cannot be another's. */
static int finish(lam_program *p)
{
	siginfo_t ended = { 0 };
	for (int ms = 0; ms < GRACE_MS && !ended.si_pid; ms++)
		if (waitid(P_PID, (id_t)p->pid, &ended, WEXITED | WNOHANG | WNOWAIT) ||
		    !ended.si_pid)
			poll(NULL, 0, 1);
	kill(-p->pid, SIGKILL);
	groups[groups[0] != p->pid] = 0;
	int status = 0;
	waitpid(p->pid, &status, 0);
	p->pid = 0;
	return status;
}

void lam_program_stop(lam_program *p)
{
	if (!p->name)
		return;
	close(p->to);
	close(p->unread);
	if (p->pid)
		finish(p);
	close(p->from);
	free(p->request.data);
	free(p->reply.data);
	free(p->name);
}

static bool report_death(lam_program *p, lam_err *err)
{
	enum { SHELL_SIGNALS = 128 };
	int status = finish(p);
	int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - SHELL_SIGNALS;
	if (number > 0 && number < NSIG)
		return lam_fail(err, "%s: died of signal %d (%s) before it answered", p->name,
				number, strsignal(number));
	return lam_fail(err, "%s: exited with status %d before it answered%s", p->name,
			WEXITSTATUS(status), status ? "" : "; it must loop until its input ends");
}

/* Counts the whole records that have come, up to `most`. */
static bool parse(const lam_program *p, lam_tensor *answers, size_t most, size_t *count,
		  lam_err *err)
{
	const uint8_t *at = (const uint8_t *)p->reply.data;
	size_t left = p->reply.size;
	for (*count = 0; left > 4 && *count < most; ++*count) {
		lam_tensor *t = &answers[*count];
		size_t header = lam_bst1_header_size(at[4]);
		if (left < header && lam_bst1_starts(at, left) && at[4] <= LAM_MAX_RANK)
			return true;
		if (!lam_bst1_parse(at, left, p->name, t, err))
			return false;
		if (t->count > MAX_VALUES)
			return lam_fail(err, "%s: a record has more than %d values", p->name,
					MAX_VALUES);
		size_t size = header + t->count * t->type->bytes;
		if (left < size)
			return true;
		t->data = at + header;
		at += size;
		left -= size;
	}
	return *count < most || !left ||
	       lam_fail(err, "%s: wrote more than the %zu records that were due", p->name, most);
}

/* Waits until something can be sent or has come, and moves it. */
static bool exchange(lam_program *p, size_t *sent, double deadline, lam_err *err)
{
	struct pollfd ends[] = { { p->from, POLLIN }, { p->to, POLLOUT } };
	double left = deadline - lam_seconds();
	int ready =
		left > 0 ? poll(ends, 1 + (*sent < p->request.size), (int)(left * 1000) + 1) : 0;
	if (ready == 0)
		return lam_fail(
			err,
			"%s: hangs: no answer in %g s; does it flush after each? (see --timeout)",
			p->name, p->timeout);
	if (ends[1].revents) {
		ssize_t count = write(p->to, p->request.data + *sent, p->request.size - *sent);
		*sent += (size_t)LAM_MAX(count, 0);
	}
	if (ends[0].revents) {
		ssize_t count = read(p->from, lam_buffer_room(&p->reply, PIECE), PIECE);
		if (count == 0)
			return report_death(p, err);
		p->reply.size += (size_t)LAM_MAX(count, 0);
	}
	return true;
}

bool lam_program_ask(lam_program *p, const lam_tensor *records, size_t count, lam_tensor *answers,
		     size_t answer_count, lam_err *err)
{
	p->request.size = p->reply.size = 0;
	for (const lam_tensor *t = records; t < records + count; t++) {
		p->request.size += lam_bst1_header(
			t, (uint8_t *)lam_buffer_room(&p->request, LAM_BST1_MAX_HEADER));
		lam_buffer_add(&p->request,
			       (lam_str){ (const char *)t->data, t->count * t->type->bytes });
	}
	double deadline = lam_seconds() + p->timeout;
	for (size_t sent = 0, got = 0; got < answer_count || sent < p->request.size;)
		if (!exchange(p, &sent, deadline, err) ||
		    !parse(p, answers, answer_count, &got, err))
			return false;
	return true;
}
