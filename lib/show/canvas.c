#include "show/canvas.h"

#include <string.h>

#include "base/mem.h"

enum { DOT = 2 };

/* Three dots by five: an octal digit is a row. */
static const char characters[] = "0123456789.-+enaif";
static const uint16_t glyphs[] = { 075557, 026227, 071747, 071717, 055711, 074717,
				   074757, 071111, 075757, 075717, 000002, 000700,
				   002720, 025743, 006555, 003553, 020222, 032722 };

lam_canvas lam_canvas_of(int width, int height)
{
	lam_canvas canvas = { width, height, lam_alloc((size_t)width * (size_t)height, 3) };
	lam_canvas_fill(&canvas, 0, 0, width, height, 0xffffff);
	return canvas;
}

void lam_canvas_fill(lam_canvas *canvas, int x, int y, int width, int height, uint32_t colour)
{
	const uint8_t rgb[] = { (uint8_t)(colour >> 16), (uint8_t)(colour >> 8), (uint8_t)colour };
	for (int row = LAM_MAX(y, 0); row < LAM_MIN(y + height, canvas->height); row++)
		for (int column = LAM_MAX(x, 0); column < LAM_MIN(x + width, canvas->width);
		     column++)
			memcpy(canvas->rgb + 3 * (row * canvas->width + column), rgb, 3);
}

void lam_canvas_write(lam_canvas *canvas, int x, int y, const char *text)
{
	for (; *text; text++, x += LAM_GLYPH_WIDTH) {
		const char *known = strchr(characters, *text);
		for (int dot = 0; known && dot < 15; dot++)
			if (glyphs[known - characters] >> (14 - dot) & 1)
				lam_canvas_fill(canvas, x + dot % 3 * DOT, y + dot / 3 * DOT, DOT,
						DOT, 0);
	}
}
