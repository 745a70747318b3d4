/* mem.h: allocation, and arithmetic on sizes.
 *
 * Nothing here returns NULL: running out of memory ends the tool with one line. So a size that
 * comes from a file is held against the file's length or a stated limit before it gets here. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include "base/err.h"

#define LAM_COUNT(array) (sizeof(array) / sizeof *(array))
#define LAM_MIN(a, b) ((a) < (b) ? (a) : (b))
#define LAM_MAX(a, b) ((a) > (b) ? (a) : (b))
#define LAM_FRESH __attribute__((returns_nonnull, warn_unused_result))

static inline size_t lam_ceil_div(size_t n, size_t unit)
{
	return n / unit + (n % unit != 0);
}

static inline size_t lam_round_up(size_t n, size_t unit)
{
	return lam_ceil_div(n, unit) * unit;
}

/* These are released with free. lam_alloc zeroes. */
LAM_FRESH void *lam_alloc(size_t count, size_t size);
LAM_FRESH void *lam_resize(void *items, size_t count, size_t size);
LAM_FRESH LAM_PRINTF(1) char *lam_format(const char *format, ...);

/* Returns items with room for `count` of them, at least doubling *capacity when it must grow. */
LAM_FRESH void *lam_grow(void *items, size_t *capacity, size_t count, size_t size);

/* An arena owns what is allocated from it, until lam_arena_free. A zeroed one is empty. */
typedef struct {
	struct lam_arena_block *blocks;
} lam_arena;

LAM_FRESH void *lam_arena_alloc(lam_arena *arena, size_t count, size_t size);
LAM_FRESH LAM_PRINTF(2) char *lam_arena_format(lam_arena *arena, const char *format, ...);
void lam_arena_free(lam_arena *arena);

/* Page-aligned memory that starts as zeros and costs nothing until it is touched, in huge pages
 * where the system has them. A zeroed lam_pages is empty. */
typedef struct {
	void *data;
	size_t size;
} lam_pages;

/* Makes room for `size` bytes and returns them. They may move, but keep their content. */
void *lam_pages_reserve(lam_pages *pages, size_t size);
/* The same, but it also gives back what is past that size. */
void *lam_pages_fit(lam_pages *pages, size_t size);
size_t lam_pages_cost(size_t size); /* what either takes from the system for that size */
void lam_pages_free(lam_pages *pages);
