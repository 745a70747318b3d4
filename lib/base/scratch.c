#include "base/scratch.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { IN_MEMORY = 64 << 20 };

void *lam_scratch_reserve(lam_scratch *scratch, size_t size, lam_err *err)
{
	if (scratch->data && size <= scratch->size)
		return scratch->data;
	lam_scratch_free(scratch);
	if (size <= IN_MEMORY)
		return lam_pages_reserve(scratch, size);

	int fd = lam_temporary(err);
	if (fd < 0)
		return NULL;
	void *data = ftruncate(fd, (off_t)size)
			     ? MAP_FAILED
			     : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (data == MAP_FAILED)
		lam_err_set_errno(err, "temporary file");
	else
		*scratch = (lam_scratch){ data, size };
	close(fd);
	return scratch->data;
}
