/* Products are near a sum in doubles of the plainly decoded weights, and have the same bits on
 * every set of kernels, in every layout, for any number of tokens. */
#include <float.h>
#include <math.h>

#include "base/panels.h"
#include "check.h"
#include "kernels/compute.h"
#ifdef __x86_64__
#include "amx.h"
#endif

enum { ROWS = 37, TOKENS = 23, SHORT_COLS = 512, LONG_COLS = 17 * LAM_SPAN };

static uint32_t draw(void)
{
	static uint64_t state = 1;
	state = state * 6364136223846793005u + 1442695040888963407u;
	return (uint32_t)(state >> 32);
}

/* Any bytes at all that decode to modest numbers, so that every code and sub-scale occurs. */
static uint8_t *random_weights(const lam_type *type, size_t count, float *decoded)
{
	uint8_t *data = lam_alloc(1, lam_type_size(type, count));
	uint8_t *block = data;
	for (size_t at = 0; at < count; at += type->block, block += type->bytes) {
		for (bool modest = false; !modest;) {
			for (size_t i = 0; i < type->bytes; i++)
				block[i] = (uint8_t)draw();
			type->decode(block, 1, decoded + at);
			modest = true;
			for (size_t i = 0; i < type->block; i++)
				modest &= fabsf(decoded[at + i]) < 50;
		}
	}
	return data;
}

#ifdef __x86_64__
static bool is_usable(const char *name)
{
	const lam_kernels *k = lam_all_kernels;
	while (strcmp(k->name, name) != 0)
		k++;
	return k->usable();
}
#endif

static bool can_run(const lam_kernels *k)
{
#ifdef __x86_64__
	if (strcmp(k->name, "amx") == 0 && !k->usable() && is_usable("avx512")) {
		model_amx();
		return true;
	}
#endif
	return k->usable();
}

static void multiply(lam_compute *c, const lam_matrix *m, const float *x, size_t step, float *y)
{
	for (size_t t = 0; t < TOKENS; t += step)
		lam_multiply(c,
			     &(lam_product){ m, .tokens = LAM_MIN(step, TOKENS - t),
					     .x = x + t * m->cols, .y = y + t * ROWS },
			     1);
}

/* `step` is the most that rounding moves an activation, the largest of which is 1. */
static void check_near(const float *w, const float *x, size_t cols, const float *y, double step)
{
	for (size_t i = 0; i < TOKENS * ROWS; i++) {
		double sum = 0, squares = 0, sizes = 0;
		for (size_t k = 0; k < cols; k++) {
			double weight = w[i % ROWS * cols + k];
			sum += weight * x[i / ROWS * cols + k];
			squares += weight * weight;
			sizes += fabs(weight);
		}
		CHECK(fabs(y[i] - sum) <= 3 * step * sqrt(squares) + 8 * FLT_EPSILON * sizes,
		      "%g, not %g", y[i], sum);
	}
}

static void check_type(lam_compute *c, const lam_type *type, size_t cols)
{
	static float w[ROWS * LONG_COLS], x[TOKENS * LONG_COLS], first[TOKENS * ROWS],
		y[TOKENS * ROWS];
	uint8_t *rows = random_weights(type, ROWS * cols, w);
	uint8_t *panels = lam_alloc(1, lam_panels_size(type, ROWS, cols));
	for (size_t r = 0; r < ROWS; r++)
		lam_panels_put_row(type, cols, panels, r, rows + r * lam_type_size(type, cols));
	for (size_t i = 0; i < TOKENS * cols; i++)
		x[i] = i < cols ? 1 : (float)draw() / 0x1p31f - 1;
	uint8_t *columns = lam_alloc(1, lam_type_size(type, ROWS * cols));
	for (size_t i = 0; type->block == 1 && i < ROWS * cols; i++)
		memcpy(columns + (i % cols * ROWS + i / cols) * type->bytes, rows + i * type->bytes,
		       type->bytes);
	const lam_matrix layouts[] = { lam_matrix_of(type, rows, ROWS, cols, LAM_ROWS),
				       lam_matrix_of(type, panels, ROWS, cols, LAM_PANELS),
				       lam_matrix_of(type, columns, ROWS, cols, LAM_COLUMNS) };

	c->kernels = lam_kernels_pick(&(lam_err){ 0 });
	multiply(c, layouts, x, TOKENS, first);
	check_near(w, x, cols, first, c->exact || type->block == 1 ? 0 : 1.0 / 254);
	for (c->kernels = lam_all_kernels; c->kernels->name; c->kernels++)
		for (size_t i = 0; can_run(c->kernels) && i < (type->block == 1 ? 9 : 6); i++) {
			multiply(c, &layouts[i / 3], x, (size_t[]){ 1, 4, TOKENS }[i % 3], y);
			CHECK(memcmp((void *)y, (void *)first, sizeof y) == 0,
			      "%s, %zu columns, %s, case %zu", type->name, cols, c->kernels->name,
			      i);
		}
	free(rows);
	free(panels);
	free(columns);
}

int main(void)
{
	lam_compute c;
	CHECK(lam_compute_start(&c, 1, false, &(lam_err){ 0 }));
	const lam_product_kernels *kernels = c.kernels->product;
	for (const lam_type *type = lam_types; type < lam_types + LAM_GGML_TYPES; type++)
		for (int exact = 0; kernels->of[lam_type_id_of(type)].prepare && exact < 2;
		     exact++) {
			c.exact = exact;
			check_type(&c, type, SHORT_COLS);
			if (!exact)
				check_type(&c, type, LONG_COLS);
			if (type->block < LAM_SPAN)
				check_type(&c, type, type->block == 1 ? 301 : 352);
		}
#ifdef __x86_64__
	const lam_kernels *amx = lam_all_kernels;
	CHECK(amx->usable() || !can_run(amx) || tile_products > 0);
#endif
	lam_compute_stop(&c);
	return 0;
}
