/* coverage.c: a match says nothing of what the run never did, so the report lists that. */
#include "compare/replay/findings.h"
#include "text/vocab.h"

static void note_conventions(const lam_replay *r, lam_lines *notes)
{
	lam_convention any = { 0 };
	for (int layer = 0; layer < r->model->layers; layer++) {
		any.interleaved |= r->conventions[layer].interleaved;
		any.shift = any.shift ? any.shift : r->conventions[layer].shift;
	}
	if (any.interleaved)
		lam_lines_add(notes,
			      "the engine keeps queries and keys in GGUF's order of channels, "
			      "which is no mistake; they were compared in that order");
	if (any.shift)
		lam_lines_add(notes,
			      "RoPE counts positions from %ld for queries and keys alike, which is "
			      "no mistake",
			      any.shift);
}

static void note_first_token(lam_replay *r, lam_lines *notes)
{
	lam_err ignored; /* a model need not have a vocabulary */
	lam_vocab *vocab =
		r->reach && r->ids[0] >= 0 ? lam_vocab_open(r->model->source, &ignored) : NULL;
	if (vocab && lam_vocab_bos(vocab) != LAM_NO_TOKEN && lam_vocab_bos(vocab) != r->ids[0])
		lam_lines_add(notes,
			      "the first token is %d, where this model's texts begin with %d; "
			      "--tokens checks the ids",
			      r->ids[0], lam_vocab_bos(vocab));
	lam_vocab_close(vocab);
}

static void note_unexercised(const lam_replay *r, lam_lines *notes)
{
	size_t window = 0, end = r->positions[r->rows - 1] + 1;
	for (int layer = 0; layer < r->model->layers; layer++)
		window = LAM_MAX(window, r->model->settings[layer].window);
	if (r->decode == r->rows)
		lam_lines_add(notes, "not exercised: a decode step, and so the cache");
	if (r->trace->step_count == r->rows)
		lam_lines_add(notes,
			      "not exercised: a step of several tokens, and so the causal mask");
	if (window >= r->reach)
		lam_lines_add(notes, "not exercised: the window, which takes more than %zu tokens",
			      window);
	lam_lines_add(notes, "not exercised: positions from %zu on", end);
}

static void note_unreplayed(lam_replay *r, const lam_check *checks, size_t count, lam_lines *notes)
{
	bool *seen = lam_alloc(r->model->count, sizeof *seen);
	size_t tied = 0, rounded = 0, unseen = 0, first = 0;
	for (const lam_check *c = checks; c < checks + count; c++) {
		for (size_t i = 0; c->judged && i < c->span.count; i++)
			seen[lam_node_index(r->model, c->span.nodes[i])] = true;
		for (size_t row = 0; row < r->rows; row++)
			tied += c->states[row] == LAM_ROW_TIED &&
				lam_check_strain(r, c, c->residues, row) > c->tolerance;
		rounded += c->rounded;
	}
	for (size_t i = r->model->count; i--;)
		if (!seen[i] && r->model->nodes[i].dumped) {
			unseen++;
			first = i;
		}
	free(seen);
	if (unseen)
		lam_lines_add(notes,
			      "not replayed, for want of finite inputs or of a later checkpoint: "
			      "%zu of the model's ops, the first of them layer %d, %s",
			      unseen, r->model->nodes[first].layer, r->model->nodes[first].label);
	if (r->ids[0] < 0)
		lam_lines_add(notes, "the dump has no tokens, so what reads them was not replayed; "
				     "--tokens gives them");
	if (tied)
		lam_lines_add(notes,
			      "%zu rows differ after a near tie in the router, which is no mistake",
			      tied);
	if (rounded)
		lam_lines_add(notes,
			      "%zu checkpoints follow a coarser rounding of their inputs than the "
			      "rest, which is no mistake",
			      rounded);
}

void lam_note_coverage(lam_replay *r, const lam_check *checks, size_t count)
{
	lam_lines *notes = &r->report->notes;
	note_conventions(r, notes);
	note_first_token(r, notes);
	note_unreplayed(r, checks, count, notes);
	note_unexercised(r, notes);
}
