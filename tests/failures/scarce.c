/* scarce.c: preloaded, it fails the allocation whose number is $FAIL_AT. With 0 it fails none, and
 * writes how many there were to the file `allocations`. */
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *items, size_t size) __asm__("__libc_realloc");

static atomic_long made;
static long fail_at = -1;

/* Libraries that start before us are left in peace. */
__attribute__((constructor)) static void begin(void)
{
	const char *number = getenv("FAIL_AT");
	fail_at = number ? strtol(number, NULL, 10) : -1;
	made = 0;
}

__attribute__((destructor)) static void end(void)
{
	long count = made;
	FILE *out = fail_at ? NULL : fopen("allocations", "w");
	if (out) {
		fprintf(out, "%ld\n", count);
		fclose(out);
	}
}

static bool granted(void)
{
	if (++made != fail_at)
		return true;
	errno = ENOMEM;
	return false;
}

void *malloc(size_t size)
{
	return granted() ? real_malloc(size) : NULL;
}

void *calloc(size_t nmemb, size_t size)
{
	return granted() ? real_calloc(nmemb, size) : NULL;
}

void *realloc(void *ptr, size_t size)
{
	return granted() ? real_realloc(ptr, size) : NULL;
}
