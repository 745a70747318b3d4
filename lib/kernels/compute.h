/* compute.h: products and attention, shared out among threads. No result depends on how. */
#pragma once

#include "base/mem.h"
#include "base/pool.h"
#include "kernels/kernels.h"

typedef struct {
	const lam_kernels *kernels;
	lam_pool *pool;
	bool exact;	   /* activations, keys and values stay binary32 */
	lam_pages shared;  /* scratch space for the call in progress */
	lam_pages private; /* the same, a part for each thread */
	lam_pages spare;   /* for an op that makes several calls */
} lam_compute;

/* 0 threads is one per usable CPU. lam_compute_stop also takes one that failed to start. */
bool lam_compute_start(lam_compute *compute, int threads, bool exact, lam_err *err);
void lam_compute_stop(lam_compute *compute);
void lam_compute_trim(lam_compute *compute); /* gives back the scratch space */

/* A matrix without gaps. LAM_COLUMNS is for plain numbers only. */
lam_matrix lam_matrix_of(const lam_type *type, const void *data, size_t rows, size_t cols,
			 lam_layout layout);

/* Some of its rows. In panels, `first` is a multiple of 16. */
lam_matrix lam_matrix_rows(const lam_matrix *matrix, size_t first, size_t count);

size_t lam_matrix_size(const lam_matrix *matrix); /* in bytes */

/* Decodes one row. */
void lam_matrix_read(const lam_matrix *matrix, size_t row, float *out);

/* y[t] = matrix x[t] + bias; with a gate, times activation(gate x[t]). */
typedef struct {
	const lam_matrix *matrix, *gate;
	const float *bias;
	lam_activation activation;
	size_t tokens;
	const float *x;	       /* [tokens][cols] */
	const uint32_t *picks; /* if set, token t is row picks[t] of x */
	float *y;	       /* [tokens][rows] */
} lam_product;

/* Independent products are best made in one call: threads then meet once, and neighbours in the
 * list that read the same x round it once. */
void lam_multiply(lam_compute *compute, const lam_product *products, size_t count);

/* One layer's keys and values, in pages (kernels.h). */
typedef struct {
	uint8_t *pages;
	size_t page_stride; /* at least lam_kv_page_size */
	size_t heads, dim;
	bool rounded;
} lam_kv;

size_t lam_kv_page_size(const lam_kv *kv);

/* k and v are [tokens][heads * dim]. */
void lam_kv_store(lam_compute *compute, const lam_kv *kv, size_t position, size_t tokens,
		  const float *k, const float *v);

/* Causal attention, over what is stored up to each query's own position. */
typedef struct {
	const lam_kv *kv;
	size_t heads;  /* of queries: a multiple of the store's */
	size_t window; /* how many positions a query sees, its own included; 0 for all */
	float scale;
	size_t position, tokens;
	const float *q; /* [tokens][heads * dim] */
	float *y;	/* the same */
} lam_attention;

void lam_attend(lam_compute *compute, const lam_attention *attention);
