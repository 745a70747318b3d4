/* kernels.h: what is compiled once per instruction set, and the choice among them.
 *
 * Every set gives the same bits. Kernels know nothing of threads; compute.h shares out the work. */
#pragma once

#include "base/err.h"
#include "base/panels.h"

typedef enum { LAM_SILU, LAM_GELU_TANH } lam_activation;

/* Kernels on one row of n floats. An output may be one of the inputs. */
typedef struct {
	void (*exp)(const float *x, float *y, size_t n);
	/* y = a + scale * b, or just scale * b where a is NULL */
	void (*add)(const float *a, const float *b, float scale, float *y, size_t n);
	/* y = activation(x) * factor, where factor may be NULL */
	void (*activate)(lam_activation how, const float *x, const float *factor, float *y,
			 size_t n);
	/* y = cap * tanh(x / cap) */
	void (*softcap)(const float *x, float cap, float *y, size_t n);
	/* RMS norm, or with `center` LayerNorm. Weight and bias may be NULL. */
	void (*norm)(const float *x, bool center, float epsilon, const float *weight,
		     const float *bias, float *y, size_t n);
	/* The cosine and sine of position * frequency, each times gain. */
	void (*angles)(float position, const float *frequency, float gain, float *cosine,
		       float *sine, size_t n);
	/* Turns each of n pairs (x[i], x[n + i]) by its angle. */
	void (*rotate)(const float *x, const float *cosine, const float *sine, float *y, size_t n);
	/* Of n pairs, the first members and then the second; n is at most LAM_MAX_HEAD / 2. */
	void (*unpair)(const float *x, float *y, size_t n);
	bool (*all_finite)(const float *x, size_t n);
} lam_row_kernels;

typedef enum {
	LAM_ROWS,    /* row after row, as in GGUF */
	LAM_PANELS,  /* base/panels.h */
	LAM_COLUMNS, /* column after column; blocks then run down the columns */
} lam_layout;

/* A row is one output: y[row] is the sum over col of matrix[row][col] * x[col]. */
typedef struct {
	const lam_type *type;
	const uint8_t *data; /* at any alignment */
	size_t rows, cols;
	lam_layout layout;
	size_t stride; /* bytes from one row, panel or column to the next */
} lam_matrix;

/* A token's prepared spans are turned to [word][span], so that each lane can load another span.
 * They go on in a circle for a vector's length. */
static inline size_t lam_turned_pitch(size_t cols)
{
	return lam_round_up(cols / LAM_SPAN + 15, 16);
}

/* A few rows of a matrix, times some tokens. */
typedef struct {
	const lam_matrix *matrix;
	size_t row; /* the first; a multiple of strip_rows */
	size_t tokens;
	const uint8_t *x;	/* the first token's first span, as `prepare` wrote it */
	size_t x_stride;	/* bytes from one span of a token to its next */
	const uint32_t *turned; /* NULL, or x again, for one token and rows that have no gaps */
	bool spare_adders;	/* as in lam_kernels */
	float *sums;		/* [tokens][strip_rows], aligned: the result, before what follows */
	const uint8_t *ahead;	/* the weights of the strip that will come next, to prefetch */

	/* If y is set, y[token * y_stride + row] = (sum + bias[row]) * activation(gate), where
	 * bias may be NULL, and so may gate, which is laid out like sums. */
	float *y;
	size_t y_stride;
	const float *bias, *gate;
	lam_activation activation;
} lam_strip;

typedef struct {
	/* Rounds a token's activations as this type wants them, and writes them span by span. */
	void (*prepare)(const float *x, size_t cols, uint8_t *spans, size_t stride);
	void (*one_token)(const lam_strip *strip);
	void (*many_tokens)(const lam_strip *strip);
} lam_product_kernel;

/* By the weights' type. The entry for F32 takes any matrix, and rounds nothing. */
typedef struct {
	size_t strip_rows;
	size_t tile_tokens;  /* tokens go fastest in multiples of this, which is at most 16 */
	size_t rounded_span; /* the bytes of 256 activations prepared for a quantized type */
	lam_product_kernel of[LAM_GGML_TYPES];
} lam_product_kernels;

/* Keys and values lie in pages of 64 positions. For each head a page holds the keys as
 * [channel][position], then the values as [position][channel], with channels padded to 16. When
 * they are rounded, two neighbours along the first axis share a word, and a scale for each key and
 * then for each value follows.
 *
 * Attention is summed in segments of four pages, fixed by absolute position, and the segments are
 * merged in order. So it has the same bits however tokens are batched and threads are used. */
enum { LAM_PAGE = 64, LAM_SEGMENT = 4 * LAM_PAGE, LAM_MAX_HEAD = 512 };

typedef struct {
	uint8_t *pages;
	size_t page_stride; /* bytes */
	size_t dim;	    /* channels, at most LAM_MAX_HEAD */
	bool rounded;	    /* to 16 bits */
} lam_kv_head;

typedef struct {
	const float *channels;
	size_t first, end; /* the positions that it sees */
} lam_query;

/* A query's attention over some positions, before dividing by the total weight. */
typedef struct {
	float top, total; /* the largest score; the sum of exp(score - top), 0 for no positions */
	float scale;	  /* of the scores */
	_Alignas(64) float mix[]; /* dim of them, padded; then as many words for the query */
} lam_partial;

static inline size_t lam_padded_dim(size_t dim)
{
	return (dim + 15) / 16 * 16;
}

static inline size_t lam_partial_size(size_t dim)
{
	return sizeof(lam_partial) + 2 * lam_padded_dim(dim) * sizeof(float);
}

static inline lam_partial *lam_partial_at(uint8_t *partials, size_t dim, size_t i)
{
	return (lam_partial *)(partials + i * lam_partial_size(dim));
}

typedef struct {
	/* Stores `count` positions within one page. Rows of k and v lie `stride` floats apart. */
	void (*store)(const lam_kv_head *kv, size_t position, size_t count, const float *k,
		      const float *v, size_t stride);
	/* Starts a query's partial. The scale is positive. */
	void (*begin)(const lam_kv_head *kv, float scale, const float *query, lam_partial *partial);
	/* Merges one segment into each query's partial. Queries come in the order of positions. */
	void (*attend)(const lam_kv_head *kv, size_t segment, const lam_query *queries,
		       size_t count, uint8_t *partials);
	void (*merge)(const lam_kv_head *kv, lam_partial *into, const lam_partial *later);
} lam_attention_kernels;

typedef struct {
	/* Writes the panel that starts at `row` in Q8_0, Q4_0, Q5_0, Q4_K or Q6_K. Returns false if
	 * a weight is not finite, or too large for that type. */
	bool (*panel)(const lam_matrix *matrix, size_t row, const lam_type *type, uint8_t *out);
} lam_quantize_kernels;

typedef struct {
	double (*floats)(const uint8_t *values, size_t count); /* at any alignment; adds in f64 */
	/* The sums of the squares of a - b, of a and of b; and the largest |a - b|. */
	void (*gap)(const float *a, const float *b, size_t count, float out[4]);
} lam_sum_kernels;

typedef struct {
	const char *name;
	bool (*usable)(void);
	const lam_row_kernels *row;
	const lam_product_kernels *product;
	const lam_attention_kernels *attention;
	const lam_quantize_kernels *quantize;
	const lam_sum_kernels *sum;
	bool spare_adders; /* vector additions have pipes that multiplications cannot use */
} lam_kernels;

/* Those built in, fastest first, up to one without a name. */
extern const lam_kernels lam_all_kernels[];
extern const lam_row_kernels lam_row_kernels_scalar;

/* The set that $LAM_ISA names, or else the fastest that this CPU runs. */
const lam_kernels *lam_kernels_pick(lam_err *err);
