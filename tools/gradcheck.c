/* gradcheck: backward passes against finite differences. */
#include <strings.h>

#include "base/cli.h"
#include "grad/check.h"
#include "grad/exec.h"
#include "text/ids.h"

enum { OP_SEEDS = 20, MODEL_TOKENS = 6 };

typedef struct {
	uint64_t first, end;
} seed_range;

static int conclude(size_t passed, size_t failed)
{
	printf("%zu passed, %zu failed\n", passed, failed);
	return lam_cli_finish(failed ? LAM_EXIT_DIFFER : LAM_EXIT_OK);
}

static const lam_checked_op *op_named(const char *name)
{
	for (const lam_checked_op *op = lam_checked_ops; op->name; op++)
		if (strcasecmp(op->name, name) == 0)
			return op;
	lam_cli_usage("there is no op %s; --list names them", name);
}

static bool check_op(const lam_checked_op *op, seed_range seeds, lam_compute *compute)
{
	lam_tally tally = { 0 };
	for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
		lam_check_op(op, seed, compute, lam_node_backward, &tally);
	return lam_tally_print(&tally, op->name, stdout);
}

static int check_ops(lam_words names, seed_range seeds, lam_compute *compute)
{
	size_t count = names.count, passed = 0;
	for (size_t i = 0; i < names.count; i++)
		op_named(names.items[i]); /* a typing error comes before any work */
	for (size_t i = 0; i < names.count; i++)
		passed += check_op(op_named(names.items[i]), seeds, compute);
	for (; !names.count && lam_checked_ops[count].name; count++)
		passed += check_op(&lam_checked_ops[count], seeds, compute);
	free((void *)names.items);
	return conclude(passed, count - passed);
}

static lam_ids_line sequence(const lam_model *model, const char *path, uint64_t seed,
			     lam_arena *arena)
{
	const lam_settings *s = model->settings;
	lam_err err;
	int32_t *ids = lam_arena_alloc(arena, MODEL_TOKENS, sizeof *ids);
	for (size_t t = 0; t < MODEL_TOKENS; t++)
		ids[t] = (int32_t)(lam_seeded(seed, t) * (double)s->vocabulary);
	lam_ids_line line = { .ids = ids, .count = LAM_MIN(s->context, (size_t)MODEL_TOKENS) };
	if (path && !lam_ids_read_file(path, s->vocabulary, &line, arena, &err))
		lam_cli_die(&err);
	if (line.count < 2 || line.count > s->context)
		lam_cli_usage("%s: the loss needs from 2 to %zu ids",
			      path ? path : model->source->path, s->context);
	return line;
}

static int check_model(const char *path, const char *tokens, seed_range seeds, lam_compute *compute)
{
	lam_err err;
	lam_model *model = lam_model_open(path, &err);
	if (!model)
		lam_cli_die(&err);
	lam_ids_line line = sequence(model, tokens, seeds.first, &model->arena);
	lam_walk walk = { model, compute, line.ids, line.count };
	size_t layers = (size_t)model->layers, passed = 0;
	lam_tally *tallies = lam_arena_alloc(&model->arena, layers + 1, sizeof *tallies);
	if (!lam_walk_forward(&walk, &err))
		lam_cli_die(&err);
	for (uint64_t seed = seeds.first; seed < seeds.end; seed++)
		lam_check_model(&walk, seed, tallies);
	for (size_t i = layers + 1; i--;)
		passed += lam_tally_print(
			&tallies[i],
			i == layers ? "head" : lam_arena_format(&model->arena, "layer %zu", i),
			stdout);
	lam_walk_free(&walk);
	lam_model_close(model);
	return conclude(passed, layers + 1 - passed);
}

static int check_program(lam_exec job)
{
	lam_err err;
	if (!job.paths.count)
		lam_cli_usage("--exec needs at least one INPUT");
	if (!lam_exec_check(&job, stdout, &err))
		lam_cli_die(&err);
	free((void *)job.paths.items);
	return conclude(job.passed, job.failed);
}

int main(int argc, char **argv)
{
	const char *command = NULL, *model = NULL, *tokens = NULL;
	lam_words operands = { 0 };
	int64_t seed = 0, seeds = 0, threads = 0;
	double timeout = 20;
	bool list = false;
	const lam_opt opts[] = {
		LAM_OPT_TEXT(0, "exec", "CMD", &command, "check a program, on the INPUT files"),
		LAM_OPT_REAL(0, "timeout", "SECONDS", &timeout, 0.01, 86400,
			     "how long to wait for each of its answers"),
		LAM_OPT_TEXT(0, "model", "MODEL", &model, "check a whole model, layer by layer"),
		LAM_OPT_TEXT(0, "tokens", "FILE", &tokens, "its ids; by default six at random"),
		LAM_OPT_INT(0, "seed", "N", &seed, 0, UINT32_MAX, "the first seed"),
		LAM_OPT_INT(0, "seeds", "N", &seeds, 1, 1000000,
			    "how many; by default 20 for an op, and 1 for a model"),
		LAM_OPT_INT('t', "threads", "N", &threads, 1, LAM_MAX_THREADS,
			    "threads; by default one for each usable CPU"),
		LAM_OPT_FLAG(0, "list", &list, "only print the ops' names"),
		LAM_ARG_REST("OP|INPUT", &operands,
			     "ops, by default all; or with --exec, tensor files"),
		LAM_OPT_END,
	};
	lam_cli_parse(argc, argv, "check backward passes against finite differences", opts);
	if (model && (command || operands.count))
		lam_cli_usage("--model takes neither --exec nor operands");
	if (tokens && !model)
		lam_cli_usage("--tokens needs --model");
	if (command && seeds)
		lam_cli_usage("--exec takes one --seed, and no --seeds");
	if (list) {
		for (const lam_checked_op *op = lam_checked_ops; op->name; op++)
			puts(op->name);
		return lam_cli_finish(LAM_EXIT_OK);
	}
	if (command)
		return check_program((lam_exec){ command, operands, (uint64_t)seed, timeout });

	lam_err err;
	lam_compute compute;
	if (!lam_compute_start(&compute, (int)threads, true, &err))
		lam_cli_die(&err);
	if (!seeds)
		seeds = model ? 1 : OP_SEEDS;
	seed_range range = { (uint64_t)seed, (uint64_t)(seed + seeds) };
	int status = model ? check_model(model, tokens, range, &compute)
			   : check_ops(operands, range, &compute);
	lam_compute_stop(&compute);
	return status;
}
