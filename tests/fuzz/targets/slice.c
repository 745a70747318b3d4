/* Takes the first line for a slice, and the rest for a source, whose part it shows
 * in every form. */
#include "../input.h"
#include "show/show.h"

enum { MOST_VALUES = 1 << 10 };

static void show(const lam_source *source, const lam_view *view)
{
	lam_err err;
	lam_output *output = lam_output_open("/dev/null", &err);
	lam_progress progress = lam_progress_start("", 0);
	for (int form = 0; form < 4; form++)
		lam_show_report(output->stream,
				&(lam_selection){ source, view, 1, form < 2, form >= 2, form % 2,
						  &progress },
				&err);
	lam_show_corners(output->stream, view, &err);
	for (lam_conversion to = LAM_TO_NPY; to < LAM_TO_PNG; to++)
		lam_convert(output, view, to, &err);
	lam_output_close(output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_str rest = { (const char *)data, size };
	char *slice = lam_str_escape(lam_str_cut(&rest, "\n"));
	lam_source *source = rest.size ? fuzz_source((const uint8_t *)rest.data, rest.size) : NULL;
	if (source && source->count) {
		lam_view view = lam_view_of(source->tensors);
		if (lam_view_slice(&view, slice, &err) && view.as.count <= MOST_VALUES)
			show(source, &view);
	}
	lam_source_close(source);
	free(slice);
	return 0;
}
