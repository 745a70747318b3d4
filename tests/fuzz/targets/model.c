/* Opens a model, and runs a few steps through it, with its last layer as a stage of its own. */
#include <unistd.h>

#include "../input.h"
#include "model/link.h"

#define STEPS "1 2 3 4 5\n6\n@2 1 ? 2\n"

/* Returns a descriptor for what the stage wrote, and closes the one that it read. */
static int run(lam_stage stage, int in)
{
	lam_err err;
	lam_budget budget = { { LAM_NO_BOUND, LAM_NO_BOUND, .io_threads = 1 } };
	lam_link link = { &stage, in, fuzz_descriptor(NULL, 0), stage.model->settings->context,
			  .budget = &budget };
	lam_stage_start(&stage);
	lam_budget_start(&budget, &stage);
	lam_link_start(&link);
	link.batch = 3;
	for (lam_step step; lam_link_read(&link, &step, &err) && step.tokens;)
		if (!lam_stage_run(&stage, &step, &err) || !lam_link_write(&link, &step, &err))
			break;
	lam_link_stop(&link);
	lam_budget_stop(&budget);
	lam_stage_stop(&stage);
	close(in);
	lseek(link.out, 0, SEEK_SET);
	return link.out;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	lam_err err;
	lam_compute compute;
	lam_model *model = lam_model_open(fuzz_path(data, size), &err);
	if (model && lam_compute_start(&compute, 1, size % 2, &err)) {
		int pipe = fuzz_descriptor((const uint8_t *)STEPS, sizeof STEPS - 1);
		if (model->layers > 1)
			pipe = run((lam_stage){ model, &compute, 0, model->layers - 1 }, pipe);
		close(run((lam_stage){ model, &compute, model->layers - 1, model->layers }, pipe));
		lam_compute_stop(&compute);
	}
	lam_model_close(model);
	return 0;
}
