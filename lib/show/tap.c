#include <errno.h>
#include <unistd.h>

#include "formats/stream.h"
#include "show/show.h"

enum { PIECE = 1 << 20 };

static bool pass_on(int copy, void *piece, lam_err *err)
{
	for (;;) { /* a read takes what is there: the next stage must answer before more comes */
		ssize_t n = TEMP_FAILURE_RETRY(read(STDIN_FILENO, piece, PIECE));
		if (n <= 0)
			return n == 0 || lam_fail_errno(err, "standard input");
		if (!lam_write(STDOUT_FILENO, "standard output", piece, (size_t)n, err) ||
		    !lam_write(copy, "temporary file", piece, (size_t)n, err))
			return false;
	}
}

bool lam_tap(lam_err *err)
{
	int copy = lam_temporary(err);
	if (copy < 0)
		return false;
	void *piece = lam_resize(NULL, PIECE, 1);
	lam_stream_begin(STDOUT_FILENO);
	bool ok = pass_on(copy, piece, err) &&
		  ((lseek(copy, 0, SEEK_SET) == 0 && dup2(copy, STDIN_FILENO) >= 0 &&
		    dup2(STDERR_FILENO, STDOUT_FILENO) >= 0) ||
		   lam_fail_errno(err, "temporary file"));
	free(piece);
	close(copy);
	return ok;
}
