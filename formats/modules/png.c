#include <png.h>

#include "formats/modules/modules.h"

static bool write_png(FILE *out, const uint8_t *rgb, size_t width, size_t height, lam_err *err)
{
	png_image image = { .version = PNG_IMAGE_VERSION,
			    .width = (png_uint_32)width,
			    .height = (png_uint_32)height,
			    .format = PNG_FORMAT_RGB };
	return png_image_write_to_stdio(&image, out, 0, rgb, 0, NULL) ||
	       (ferror(out) ? lam_fail_errno(err, "the output")
			    : lam_fail(err, "PNG: %s", image.message));
}

const lam_png_module lam_module = { write_png };
