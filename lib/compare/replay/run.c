#include "compare/replay/run.h"

#include "compare/mistakes/mistake.h"

static void start(lam_run *run, lam_replay *r, const lam_node *node, const float *const in[],
		  size_t from, size_t to)
{
	*run = (lam_run){ *node,	*node->settings, .replay = r,  .original = node,
			  .from = from, .to = to,	 .ids = r->ids };
	memcpy(run->in, in, sizeof run->in);
	run->node.settings = &run->settings;
	if (node->weight_count && node->weight_count <= LAM_COUNT(run->weights))
		run->node.weights = memcpy(run->weights, node->weights,
					   node->weight_count * sizeof *node->weights);
	if (node->op == &lam_op_attention)
		run->to = LAM_MIN(to, r->reach);
	if (node->op == &lam_op_rope && lam_convention_of(r, node->layer)->shift)
		run->node.op = &lam_op_loose_rope;
}

static lam_call call_at(const lam_run *run, size_t row, size_t rows)
{
	lam_call call = { &run->replay->compute, run->replay->positions[row], rows,
			  .out = run->out + row * run->node.width };
	for (int i = 0; i < LAM_MAX_INPUTS && run->in[i]; i++)
		call.in[i] = run->in[i] + row * run->original->inputs[i]->width;
	return call;
}

static void run_row(void *context, size_t index, int thread)
{
	(void)thread;
	const lam_run *run = context;
	size_t row = run->from + index;
	int32_t id = LAM_MAX(run->ids[row], 0);
	lam_call call = call_at(run, row, 1);
	call.ids = &id;
	if (run->node.op == &lam_op_positions) {
		long position = (long)call.position + (run->offsets ? run->offsets[row] : 0);
		call.position = LAM_MIN((size_t)LAM_MAX(position, 0), run->settings.context - 1);
	}
	run->node.op->row(&run->node, &call);
}

static void execute(lam_run *run)
{
	lam_replay *r = run->replay;
	if (run->from >= run->to)
		return;
	if (run->node.op->batch) {
		lam_call call = call_at(run, run->from, run->to - run->from);
		r->failed = r->failed || !run->node.op->batch(&run->node, &call, r->err);
	} else {
		lam_pool_run(r->compute.pool, run->to - run->from, run_row, run);
	}
}

void lam_run_plain(lam_replay *r, const lam_node *node, const float *const in[], size_t from,
		   float *out)
{
	lam_run run;
	start(&run, r, node, in, from, r->rows);
	run.out = out;
	execute(&run);
}

/* Reads the trial's rows of inputs that it has changed. Returns whether there are any. */
static bool start_trial(lam_run *run, lam_replay *r, const lam_node_span *span, size_t index,
			size_t to)
{
	const lam_node *node = span->nodes[index];
	const float *in[LAM_MAX_INPUTS] = { 0 };
	bool changed = false;
	for (int i = 0; i < LAM_MAX_INPUTS && node->inputs[i]; i++) {
		const lam_slot *input = lam_slot_of(r, node->inputs[i]);
		in[i] = input->changed ? input->trial : lam_value(r, node->inputs[i], span->from);
		changed |= input->changed;
	}
	start(run, r, node, in, span->from, to);
	return changed;
}

static void claim_output(lam_run *run)
{
	lam_slot *s = lam_slot_of(run->replay, run->original);
	if (!s->trial)
		s->trial = lam_alloc(run->replay->rows, run->node.width * sizeof(float));
	s->changed = true;
	run->out = s->trial;
}

static const float *end_trial(lam_replay *r, const lam_node_span *span)
{
	const lam_slot *last = lam_slot_of(r, lam_span_end(span));
	const float *result = last->changed ? last->trial : last->want;
	for (size_t i = 0; i < span->count; i++)
		lam_slot_of(r, span->nodes[i])->changed = false;
	return result;
}

bool lam_edit_reaches(const lam_edit *edit, const lam_node *node)
{
	return edit->node == node ||
	       (edit->everywhere && edit->node->op == node->op &&
		(edit->mistake->shared || strcmp(edit->node->label, node->label) == 0));
}

static void keep_plain(lam_run *run, size_t from, size_t to)
{
	const float *want = lam_slot_of(run->replay, run->original)->want;
	size_t first = LAM_MAX(from, run->from) * run->node.width,
	       end = LAM_MIN(to, run->to) * run->node.width;
	if (first < end)
		memcpy(run->out + first, want + first, (end - first) * sizeof *want);
}

static void run_edited(lam_run *run, const lam_theory *theory, bool changed)
{
	const lam_edit *edits[LAM_MAX_EDITS];
	size_t count = 0;
	for (size_t i = 0; i < theory->count; i++)
		if (lam_edit_reaches(&theory->edits[i], run->original))
			edits[count++] = &theory->edits[i];
	if (!count && !changed)
		return;
	claim_output(run);
	for (size_t i = 0; i < count; i++)
		if (edits[i]->mistake->before) {
			edits[i]->mistake->before(run, edits[i]);
			changed = true;
		}
	if (changed)
		execute(run);
	else
		keep_plain(run, 0, run->to);
	for (size_t i = count; i--;)
		if (edits[i]->mistake->after)
			edits[i]->mistake->after(run, edits[i]);
	if (count && edits[0]->steps == LAM_FIRST_STEP)
		keep_plain(run, run->replay->decode, run->to);
	if (count && edits[0]->steps == LAM_LATER_STEPS)
		keep_plain(run, 0, run->replay->decode);
	lam_arena_free(&run->scratch);
}

const float *lam_run_theory(lam_replay *r, const lam_node_span *span, const lam_theory *theory,
			    size_t to)
{
	lam_want(r, lam_span_end(span), span->from);
	for (size_t i = 0; i < span->count; i++) {
		lam_run run;
		bool changed = start_trial(&run, r, span, i, to);
		run_edited(&run, theory, changed);
	}
	return end_trial(r, span);
}

const lam_type *lam_matrix_type(const lam_node *node)
{
	for (size_t i = 0; i < node->weight_count; i++)
		if (node->weights[i].rank > 1 && node->weights[i].tensor)
			return node->weights[i].tensor->type;
	return NULL;
}

static void round_inputs(lam_run *run, lam_rounding how, uint64_t *seed)
{
	const lam_node *node = run->original;
	const lam_type *type = node->op->batch ? lam_matrix_type(node) : NULL;
	bool attention = node->op == &lam_op_attention;
	if (how >= LAM_ROUND_F16 && !node->op->batch &&
	    (node->op != &lam_op_activation || how != LAM_ROUND_F16))
		return;
	for (int i = 0; i < LAM_MAX_INPUTS && run->in[i]; i++) {
		size_t width = node->inputs[i]->width;
		size_t block = type && i == 0 && type->block > 1 ? type->block : 0;
		if (attention && how == LAM_ROUND_BLOCKS)
			block = 32;
		lam_round_rows(lam_run_input(run, i) + run->from * width, run->to - run->from,
			       width, how, block, seed);
	}
}

const float *lam_run_rounded(lam_replay *r, const lam_node_span *span, lam_rounding how,
			     uint64_t seed)
{
	lam_want(r, lam_span_end(span), span->from);
	for (size_t i = 0; i < span->count; i++) {
		lam_run run;
		start_trial(&run, r, span, i, r->rows);
		claim_output(&run);
		round_inputs(&run, how, &seed);
		execute(&run);
		lam_arena_free(&run.scratch);
	}
	return end_trial(r, span);
}

size_t lam_run_width(const lam_run *run, int index)
{
	if (run->original->op == &lam_op_attention && index > 0)
		return run->settings.kv_heads * run->settings.head_size;
	return run->original->inputs[index]->width;
}

float *lam_run_input(lam_run *run, int index)
{
	size_t width = lam_run_width(run, index), first = run->from * width;
	float *copy = lam_arena_alloc(&run->scratch, run->to, width * sizeof *copy);
	memcpy(copy + first, run->in[index] + first, (run->to * width - first) * sizeof *copy);
	run->in[index] = copy;
	return copy;
}

float *lam_run_vector(lam_run *run, int index)
{
	lam_weight *w = &run->weights[index];
	float *copy = lam_arena_alloc(&run->scratch, w->shape[0], sizeof *copy);
	w->vector = memcpy(copy, w->vector, w->shape[0] * sizeof *copy);
	return copy;
}

long *lam_run_offsets(lam_run *run)
{
	if (run->node.op == &lam_op_rope)
		run->node.op = &lam_op_loose_rope;
	if (!run->offsets)
		run->offsets = lam_arena_alloc(&run->scratch, run->to, sizeof *run->offsets);
	return run->offsets;
}
