/* heat_map.c: a tensor as a picture, with a scale.
 *
 * Where many values share a pixel it shows the largest in magnitude. A mean would hide just what
 * people look for: one outlying channel, or one NaN. */
#include <math.h>

#include "base/doubles.h"
#include "formats/modules/modules.h"
#include "show/canvas.h"
#include "show/show.h"

enum { MAX_SIDE = 1024, GOOD_SIDE = 512, MAX_CELL = 64, MIN_SCALE = 160, TICKS = 4, BLOCK = 1024 };
enum { GAP = 8, TOP = 2 * GAP + LAM_GLYPH_HEIGHT, SCALE_WIDTH = 16, LABEL = 11 * LAM_GLYPH_WIDTH };
enum { NOT_FINITE = 0x00e000, FRAME = 0x808080 };

typedef struct {
	size_t extent, per_cell;
	int cells, pixels; /* of a cell */
} axis;

typedef struct {
	const lam_type *type;
	axis down, across;
	size_t row, column; /* of the next value */
	double *cells, min, max;
} heat;

static axis axis_of(size_t extent)
{
	size_t per_cell = lam_ceil_div(extent, MAX_SIDE), cells = lam_ceil_div(extent, per_cell);
	return (axis){ extent, per_cell, (int)cells,
		       (int)LAM_MIN(lam_ceil_div(GOOD_SIDE, cells), MAX_CELL) };
}

/* Takes values that belong to one cell. */
static void take_run(heat *h, double *cell, const double *x, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (isnan(x[i]) || fabs(x[i]) > fabs(*cell))
			*cell = x[i];
		if (isfinite(x[i])) {
			h->min = LAM_MIN(h->min, x[i]);
			h->max = LAM_MAX(h->max, x[i]);
		}
	}
}

static bool take_slab(void *context, const void *values, size_t count, lam_err *err)
{
	(void)err;
	heat *h = context;
	size_t per_cell = h->across.per_cell;
	for (size_t at = 0, n; at < count; at += n) {
		double x[BLOCK];
		double *cell = h->cells + h->row / h->down.per_cell * (size_t)h->across.cells +
			       h->column / per_cell;
		n = LAM_MIN(LAM_MIN(count - at, BLOCK), h->across.extent - h->column);
		lam_to_doubles(h->type, (const uint8_t *)values + at * h->type->bytes, n, x);
		for (size_t i = 0, run = per_cell - h->column % per_cell; i < n;
		     i += run, run = per_cell)
			take_run(h, cell++, x + i, LAM_MIN(run, n - i));
		if ((h->column += n) == h->across.extent)
			h->column = 0, h->row++;
	}
	return true;
}

/* With both signs, zero is white between blue and red. Otherwise, dark to bright. */
static uint32_t colour_at(const heat *h, double share)
{
	static const uint32_t diverging[] = { 0x0a2f6b, 0x4a90c8, 0xf8f8f8, 0xdc6a4c, 0x6b0a1e };
	static const uint32_t rising[] = { 0x08061e, 0x55157a, 0xb83a62, 0xf68c28, 0xfcf8b4 };
	const uint32_t *stops = h->min < 0 && h->max > 0 ? diverging : rising;
	int stop = LAM_MIN((int)(share * 4), 3);
	double beyond = share * 4 - stop;
	uint32_t colour = 0;
	for (int shift = 0; shift < 24; shift += 8)
		colour |= (uint32_t)lround((stops[stop] >> shift & 0xff) * (1 - beyond) +
					   (stops[stop + 1] >> shift & 0xff) * beyond)
			  << shift;
	return colour;
}

static void draw_cells(lam_canvas *canvas, const heat *h, int left)
{
	const double *cell = h->cells;
	double half_range = h->max / 2 - h->min / 2; /* the whole could overflow */
	for (int row = 0; row < h->down.cells; row++)
		for (int column = 0; column < h->across.cells; column++, cell++) {
			double share = half_range > 0 ? (*cell / 2 - h->min / 2) / half_range : 0.5;
			lam_canvas_fill(canvas, left + column * h->across.pixels,
					TOP + row * h->down.pixels, h->across.pixels,
					h->down.pixels,
					isfinite(*cell) ? colour_at(h, share) : NOT_FINITE);
		}
}

static void draw_scale(lam_canvas *canvas, const heat *h, int left, int height)
{
	int words = left + SCALE_WIDTH + GAP, key = TOP + height + 2 * GAP;
	for (int y = 0; y <= height; y++)
		lam_canvas_fill(canvas, left, TOP + y, SCALE_WIDTH, 1,
				colour_at(h, 1 - (double)y / height));
	for (int tick = 0; tick <= TICKS && h->min <= h->max; tick++) {
		char text[32];
		double share = (double)tick / TICKS;
		int y = TOP + height * tick / TICKS;
		snprintf(text, sizeof text, "%.4g", h->max * (1 - share) + h->min * share);
		lam_canvas_fill(canvas, left + SCALE_WIDTH, y, GAP / 2, 1, 0);
		lam_canvas_write(canvas, words, y - LAM_GLYPH_HEIGHT / 2, text);
	}
	lam_canvas_fill(canvas, left, key, SCALE_WIDTH, LAM_GLYPH_HEIGHT, NOT_FINITE);
	lam_canvas_write(canvas, words, key, "nan inf");
}

static lam_canvas draw(const heat *h)
{
	char last_row[24], last_column[24];
	int left = 2 * GAP + LAM_GLYPH_WIDTH * sprintf(last_row, "%zu", h->down.extent - 1);
	int label = LAM_GLYPH_WIDTH * sprintf(last_column, "%zu", h->across.extent - 1);
	int width = h->across.cells * h->across.pixels, height = h->down.cells * h->down.pixels;
	int scale_left = left + width + 2 * GAP, scale_height = LAM_MAX(height, MIN_SCALE);

	lam_canvas canvas = lam_canvas_of(scale_left + SCALE_WIDTH + GAP + LABEL,
					  TOP + scale_height + 3 * GAP + LAM_GLYPH_HEIGHT);
	lam_canvas_fill(&canvas, left - 1, TOP - 1, width + 2, height + 2, FRAME);
	draw_cells(&canvas, h, left);
	draw_scale(&canvas, h, scale_left, scale_height);
	lam_canvas_write(&canvas, left, GAP, "0");
	lam_canvas_write(&canvas, left - GAP - LAM_GLYPH_WIDTH, TOP, "0");
	if (h->across.extent > 1)
		lam_canvas_write(&canvas, left + width - label, GAP, last_column);
	if (h->down.extent > 1)
		lam_canvas_write(&canvas, GAP, TOP + height - LAM_GLYPH_HEIGHT, last_row);
	return canvas;
}

bool lam_show_heat_map(FILE *out, const lam_view *view, lam_err *err)
{
	const lam_png_module *png = lam_module_load("png", err);
	if (!png)
		return false;
	if (view->as.count == 0)
		return lam_fail(err, "%s: there are no values to draw", view->as.name);
	size_t width = view->as.rank ? view->as.shape[view->as.rank - 1] : 1;
	heat h = { view->as.type, axis_of(view->as.count / width), axis_of(width), .min = INFINITY,
		   .max = -INFINITY };
	h.cells = lam_alloc((size_t)h.down.cells * (size_t)h.across.cells, sizeof *h.cells);
	bool ok = lam_view_walk(view, take_slab, &h, err);
	if (ok) {
		if (h.min < 0 && h.max > 0)
			h.min = -(h.max = fmax(h.max, -h.min));
		lam_canvas canvas = draw(&h);
		ok = png->write(out, canvas.rgb, (size_t)canvas.width, (size_t)canvas.height, err);
		free(canvas.rgb);
	}
	free(h.cells);
	return ok;
}
