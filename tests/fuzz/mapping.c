/* mapping.c: mmap for the fuzzers. ASan does not know where a mapped file ends, so a reader that
 * ran on into the rest of the last page would find zeros there, and go unnoticed. */
#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/mem.h"

static size_t slack_after(size_t size)
{
	return lam_round_up(size, (size_t)getpagesize()) - size;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	char *data = (char *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
	if (data != MAP_FAILED && fd >= 0)
		ASAN_POISON_MEMORY_REGION(data + len, slack_after(len));
	return data;
}

int munmap(void *addr, size_t len)
{
	ASAN_UNPOISON_MEMORY_REGION((char *)addr + len, slack_after(len));
	return (int)syscall(SYS_munmap, addr, len);
}
