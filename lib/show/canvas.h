/* canvas.h: rectangles and numbers on a white picture. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LAM_GLYPH_WIDTH = 8, LAM_GLYPH_HEIGHT = 10 };

typedef struct {
	int width, height;
	uint8_t *rgb; /* the caller frees it */
} lam_canvas;

lam_canvas lam_canvas_of(int width, int height);

/* Colours are 0xRRGGBB. What falls off the picture is left out. */
void lam_canvas_fill(lam_canvas *canvas, int x, int y, int width, int height, uint32_t colour);

/* Writes in black, from the top left. It knows the characters of printed numbers. */
void lam_canvas_write(lam_canvas *canvas, int x, int y, const char *text);
