/* tensor-dump: lists and converts tensors. */
#include "base/cli.h"
#include "formats/npy.h"
#include "formats/view.h"

int main(int argc, char **argv)
{
	const char *path = NULL, *name = NULL, *slice = "";
	int to = -1;
	const lam_opt opts[] = {
		LAM_ARG("SOURCE", &path, "a file or folder of tensors, or - for standard input"),
		LAM_ARG_OPTIONAL("NAME", &name, "a tensor's name"),
		LAM_OPT_TEXT('s', "slice", "SLICE", &slice, "a part, as in NumPy: 0,-8:"),
		LAM_OPT_CHOICE(0, "to", "npy", &to, "convert one tensor"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "list or convert tensors", opts);

	lam_err err;
	lam_source *source = lam_source_open(path, &err);
	if (!source)
		lam_cli_die(&err);
	for (size_t i = 0; to < 0 && i < source->count; i++) {
		lam_str_print(stdout, lam_str_of(source->tensors[i].name));
		putchar('\n');
	}
	if (to >= 0) {
		const lam_tensor *tensor = name			? lam_source_find(source, name)
					   : source->count == 1 ? source->tensors
								: NULL;
		if (!tensor)
			lam_cli_usage("%s: name one of its tensors", source->path);
		lam_view view = lam_view_of(tensor);
		if (!lam_npy_has(view.as.type))
			view.as.type = &lam_types[LAM_F32];
		lam_cli_refuse_terminal("npy", "redirect it");
		if (!lam_view_slice(&view, slice, &err))
			lam_cli_die(&err);
		lam_npy_write_header(stdout, &view.as);
		if (fflush(stdout) == 0 && !lam_view_write(&view, 1, "standard output", &err))
			lam_cli_die(&err);
	}
	lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
