/* tet-pack: writes .tet files, and verifies them. */
#include "base/cli.h"
#include "base/pool.h"
#include "formats/packed.h"
#include "pack/pack.h"

static int verify(const char *path)
{
	lam_err err;
	lam_arena arena = { 0 };
	lam_file *file = lam_source_file_open(lam_tet_resolve(path, &arena), &err);
	if (!file)
		lam_cli_die(&err);

	lam_tet tet;
	lam_lines faults = { 0 };
	bool parsed = lam_tet_parse(&tet, file, &arena, &err);
	bool has_digests = parsed && lam_tet_verify(&tet, &faults);
	if (parsed && !faults.count && lam_packed_recognizes(&tet)) {
		lam_packed_verify(&tet, !has_digests, &faults);
		has_digests = true;
	}
	if (!parsed)
		lam_cli_note("%s", err.text);
	for (size_t i = 0; i < faults.count; i++)
		lam_cli_note("%s: %s", file->path, faults.items[i]);
	if (faults.dropped)
		lam_cli_note("%s: and %zu more faults", file->path, faults.dropped);

	bool sound = parsed && !faults.count;
	if (sound) {
		lam_str_print(stdout, lam_str_of(file->path));
		printf(": ok, %s\n", has_digests ? "digests match"
						 : "but it has no digests to hold its values to");
	}
	lam_lines_free(&faults);
	lam_file_close(file);
	lam_arena_free(&arena);
	return sound ? LAM_EXIT_OK : LAM_EXIT_DIFFER;
}

/* Returns NULL for a source that is to be stored as arrays. */
static lam_model *model_in(lam_source *source, bool quantizing)
{
	lam_err err;
	lam_str config;
	if (!lam_source_companion(source, "config.json", &config, &err))
		lam_cli_die(&err);
	lam_model *model = lam_model_describe(source, &err);
	if (!model && quantizing)
		lam_cli_die(&err);
	if (!model && (source->gguf || config.data))
		lam_cli_note("%s; storing its tensors as plain arrays", err.text);
	return model;
}

int main(int argc, char **argv)
{
	const char *path = NULL, *output = NULL, *chunk = NULL;
	bool verifying = false;
	int quant = -1;
	int64_t threads = 0;
	lam_tet_options options = { 0 };
	const lam_opt opts[] = {
		LAM_ARG("SOURCE", &path, "a model, any file or folder of arrays, or -"),
		LAM_OPT_TEXT('o', "output", "FILE.tet", &output, "the file to write"),
		LAM_OPT_CHOICE(0, "quant", LAM_QUANTS, &quant, "quantize a model's float weights"),
		LAM_OPT_INT('t', "threads", "N", &threads, 1, LAM_MAX_THREADS, "for a model"),
		LAM_OPT_TEXT(0, "chunk", "SHAPE", &chunk, "the shape of chunks, such as 64,64"),
		LAM_OPT_FLAG(0, "zstd", &options.zstd, "compress the chunks"),
		LAM_OPT_FLAG(0, "verify", &verifying, "check SOURCE, a .tet file, instead"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "pack a model or arrays into a .tet file, or verify one", opts);
	bool as_arrays = chunk || options.zstd;
	if (as_arrays && quant >= 0)
		lam_cli_usage("--chunk and --zstd are for plain arrays, and --quant for a model");
	if (verifying && (output || as_arrays || quant >= 0))
		lam_cli_usage("--verify takes no other option");
	if (verifying)
		return lam_cli_finish(verify(path));
	if (!output)
		lam_cli_usage("name the file to write with -o");
	if (strcmp(output, "-") == 0)
		lam_cli_refuse_terminal(".tet", "name a file with -o");

	lam_err err;
	if (chunk && !lam_tet_parse_chunk(chunk, &options, &err))
		lam_cli_die(&err);
	lam_source *source = lam_source_open(path, &err);
	if (!source || !lam_source_need_tensors(source, &err) ||
	    !lam_source_spare(source, output, &err))
		lam_cli_die(&err);
	lam_model *model = model_in(source, quant >= 0);
	if (model && as_arrays)
		lam_cli_note("%s: with --chunk or --zstd it becomes plain arrays, which do not run",
			     source->path);
	if (model && !as_arrays ? !lam_pack_model(model, output, quant, (int)threads, &err)
				: !lam_tet_pack(source, output, &options, &err))
		lam_cli_die(&err);
	for (size_t i = 0; i < source->passed_over.count; i++)
		lam_cli_note("%s: left out %s", source->path, source->passed_over.items[i]);
	if (model)
		lam_model_close(model);
	else
		lam_source_close(source);
	return lam_cli_finish(LAM_EXIT_OK);
}
