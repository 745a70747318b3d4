/* convert.c: a tensor in another format, in its own type wherever that format has it. */
#include "formats/bst1.h"
#include "formats/npy.h"
#include "show/show.h"

static bool check_signed(void *context, const void *values, size_t count, lam_err *err)
{
	for (size_t i = 0; i < count; i++)
		if (((const uint8_t *)values)[8 * i + 7] >= 0x80)
			return lam_fail(err, "%s: BST1 has no type for integers of 2^63 and more",
					((const lam_view *)context)->as.name);
	return true;
}

static bool write_bst1_header(FILE *out, lam_view *view, lam_err *err)
{
	const lam_type *type = view->as.type;
	if (type == &lam_types[LAM_U64] && !lam_view_walk(view, check_signed, view, err))
		return false;
	if (!lam_bst1_has(type))
		view->as.type = &lam_types[type->kind == LAM_FLOAT ? LAM_F32 : LAM_I64];
	uint8_t header[LAM_BST1_MAX_HEADER];
	fwrite(header, 1, lam_bst1_header(&view->as, header), out);
	return true;
}

bool lam_convert(lam_output *output, const lam_view *view, lam_conversion to, lam_err *err)
{
	lam_view typed = *view;
	switch (to) {
	case LAM_TO_CSV:
		return lam_show_values(output->stream, view, LAM_AS_CSV, err);
	case LAM_TO_PNG:
		return lam_show_heat_map(output->stream, view, err);
	case LAM_TO_BST1:
		if (!write_bst1_header(output->stream, &typed, err))
			return false;
		break;
	case LAM_TO_NPY:
		if (!lam_npy_has(typed.as.type))
			typed.as.type = &lam_types[LAM_F32];
		lam_npy_write_header(output->stream, &typed.as);
	}
	return fflush(output->stream) == 0 ? lam_view_write(&typed, output->fd, output->path, err)
					   : lam_fail_errno(err, output->path);
}
