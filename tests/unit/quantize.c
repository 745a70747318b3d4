/* Quantized panels decode to nearly their weights, and have the same bits on every kernel path. */
#include <math.h>
#include <string.h>

#include "base/half.h"
#include "base/panels.h"
#include "check.h"
#include "kernels/compute.h"

enum { ROWS = 13, COLS = 512, PANEL = LAM_PANEL_ROWS * COLS * 2 };

static const struct {
	lam_type_id id;
	int steps; /* from the lowest code to the highest */
} types[] = {
	{ LAM_Q8_0, 254 }, { LAM_Q4_0, 15 }, { LAM_Q5_0, 31 }, { LAM_Q4_K, 15 }, { LAM_Q6_K, 63 }
};

static float weights[ROWS][COLS], columns[COLS][ROWS];
static uint16_t halves[ROWS][COLS];

/* Uniform, in a range that grows fourfold from row to row; the last row is zeros. */
static void draw(void)
{
	unsigned short seed[3] = { 1, 2, 3 };
	for (int r = 0; r < ROWS - 1; r++)
		for (int c = 0; c < COLS; c++) {
			halves[r][c] = lam_to_f16(ldexpf((float)erand48(seed) - 0.5f, 2 * r - 6));
			columns[c][r] = weights[r][c] = lam_from_f16(halves[r][c]);
		}
}

/* Rounding uniform weights to an even grid leaves a relative error of 1 / steps. */
static void check_error(const lam_type *type, int steps, const uint8_t *panel)
{
	lam_matrix packed = lam_matrix_of(type, panel, ROWS, COLS, LAM_PANELS);
	for (size_t r = 0; r < ROWS; r++) {
		float got[COLS];
		double error = 0, power = 0;
		lam_matrix_read(&packed, r, got);
		for (int c = 0; c < COLS; c++) {
			error += pow(got[c] - weights[r][c], 2);
			power += pow(weights[r][c], 2);
		}
		CHECK(sqrt(error) <= 1.1 * sqrt(power) / steps, "%s, row %zu", type->name, r);
	}
	for (size_t byte = 0; byte < packed.stride; byte++)
		CHECK(byte % LAM_PANEL_WORD < 4 * ROWS || !panel[byte], "a row past the last");
}

static void check_type(const lam_kernels *kernels, const lam_type *type, int steps, uint8_t *first)
{
	const lam_matrix forms[] = {
		lam_matrix_of(&lam_types[LAM_F32], weights, ROWS, COLS, LAM_ROWS),
		lam_matrix_of(&lam_types[LAM_F16], halves, ROWS, COLS, LAM_ROWS),
		lam_matrix_of(&lam_types[LAM_F32], columns, ROWS, COLS, LAM_COLUMNS),
	};
	uint8_t panel[PANEL] = { 0 };
	for (size_t i = 0; i < LAM_COUNT(forms); i++) {
		CHECK(kernels->quantize->panel(&forms[i], 0, type, panel));
		check_error(type, steps, panel);
		if (!memcmp(first, (uint8_t[PANEL]){ 0 }, PANEL))
			memcpy(first, panel, PANEL);
		CHECK(memcmp(panel, first, PANEL) == 0, "%s on %s", type->name, kernels->name);
	}

	const float unfit[] = { NAN, -INFINITY, 1e12f }, was = weights[9][300];
	for (size_t i = 0; i < LAM_COUNT(unfit); i++) {
		weights[9][300] = unfit[i];
		CHECK(!kernels->quantize->panel(forms, 0, type, panel), "%s took %g", type->name,
		      unfit[i]);
	}
	weights[9][300] = was;
}

int main(void)
{
	draw();
	for (size_t i = 0; i < LAM_COUNT(types); i++) {
		uint8_t first[PANEL] = { 0 };
		for (const lam_kernels *k = lam_all_kernels; k->name; k++)
			if (k->usable())
				check_type(k, &lam_types[types[i].id], types[i].steps, first);
	}
}
