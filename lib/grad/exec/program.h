/* program.h: a process that answers BST1 records with BST1 records. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "formats/source.h"

typedef struct {
	char *name; /* for messages */
	double timeout;
	pid_t pid;
	int to, from;
	int unread; /* the other end of `to`: while we hold it, a death raises no SIGPIPE */
	lam_buffer request, reply;
} lam_program;

/* Runs `command mode`, through the shell unless `command` is a program's path. At most two run at
 * once, and a signal that ends us ends them. */
bool lam_program_start(lam_program *program, const char *command, const char *mode, double timeout,
		       lam_err *err);

/* The answers' values are not aligned, and last until the next call. */
bool lam_program_ask(lam_program *program, const lam_tensor *records, size_t count,
		     lam_tensor *answers, size_t answer_count, lam_err *err);

/* Ends its input, and kills what is left of it a moment later. Takes a zeroed one. */
void lam_program_stop(lam_program *program);
