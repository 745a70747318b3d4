#include "base/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/cli.h"

enum { HUGE_PAGE = 2 << 20, SMALL_PAGES = 64 << 10 };

struct lam_arena_block {
	struct lam_arena_block *next;
	max_align_t data[];
};

static size_t bytes_of(size_t count, size_t size)
{
	size_t bytes;
	if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX)
		lam_cli_out_of_memory();
	return LAM_MAX(bytes, 1);
}

static void *checked(void *memory)
{
	if (!memory)
		lam_cli_out_of_memory();
	return memory;
}

void *lam_alloc(size_t count, size_t size)
{
	return checked(calloc(1, bytes_of(count, size)));
}

void *lam_resize(void *items, size_t count, size_t size)
{
	return checked(realloc(items, bytes_of(count, size)));
}

void *lam_grow(void *items, size_t *capacity, size_t count, size_t size)
{
	if (items && count <= *capacity)
		return items;
	*capacity = LAM_MAX(count, 2 * *capacity);
	return lam_resize(items, *capacity, size);
}

char *lam_format(const char *format, ...)
{
	char *text;
	va_list args;
	va_start(args, format);
	int length = vasprintf(&text, format, args);
	va_end(args);
	return checked(length < 0 ? NULL : text);
}

void *lam_arena_alloc(lam_arena *arena, size_t count, size_t size)
{
	struct lam_arena_block *block = lam_alloc(1, sizeof *block + bytes_of(count, size));
	block->next = arena->blocks;
	arena->blocks = block;
	return block->data;
}

char *lam_arena_format(lam_arena *arena, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);

	char *text = lam_arena_alloc(arena, size, 1);
	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

void lam_arena_free(lam_arena *arena)
{
	while (arena->blocks) {
		struct lam_arena_block *block = arena->blocks;
		arena->blocks = block->next;
		free(block);
	}
}

size_t lam_pages_cost(size_t size)
{
	/* Small buffers stay in small pages: a huge one takes 100 us to clear. */
	return lam_round_up(bytes_of(size, 1), size >= HUGE_PAGE / 2 ? HUGE_PAGE : SMALL_PAGES);
}

void *lam_pages_reserve(lam_pages *pages, size_t size)
{
	return pages->data && size <= pages->size ? pages->data : lam_pages_fit(pages, size);
}

void *lam_pages_fit(lam_pages *pages, size_t size)
{
	size = lam_pages_cost(size);
	void *data = pages->data ? mremap(pages->data, pages->size, size, MREMAP_MAYMOVE)
				 : mmap(NULL, size, PROT_READ | PROT_WRITE,
					MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (data == MAP_FAILED)
		lam_cli_out_of_memory();
	if (size >= HUGE_PAGE)
		madvise(data, size, MADV_HUGEPAGE);
	*pages = (lam_pages){ data, size };
	return data;
}

void lam_pages_free(lam_pages *pages)
{
	if (pages->data)
		munmap(pages->data, pages->size);
	*pages = (lam_pages){ 0 };
}
