#include "model/residence.h"

#include "model/mixture.h"

static lam_weight_walk walk_of(const lam_stage *s, size_t phase)
{
	return lam_weights_of(s->model, s->plan.phases[phase].first, s->plan.phases[phase].end);
}

static lam_weight *next_matrix(lam_weight_walk *walk)
{
	lam_weight *w;
	do
		w = lam_next_weight(walk);
	while (w && (w->rank == 1 || walk->node->op == &lam_op_experts));
	return w;
}

static lam_piece piece_of(const lam_weight *w)
{
	return lam_piece_around(w->tensor->file, w->tensor->data, lam_tensor_size(w->tensor));
}

/* What reading `size` bytes of it may map. */
static size_t mapped(const lam_weight *w, size_t size)
{
	return LAM_MIN(size + 2 * (size_t)LAM_MAP_GRAIN, w->tensor->file->size);
}

void lam_residence_start(lam_residence *r, lam_stage *s)
{
	size_t phases = s->plan.phase_count, lookup = 0, largest = 0;
	*r = (lam_residence){ s, lam_alloc(phases + 1, sizeof *r->costs),
			      lam_alloc(phases + 1, sizeof *r->sizes), SIZE_MAX, phases };
	for (size_t phase = 0; phase < phases; phase++) {
		size_t passing = 0;
		lam_weight_walk all = walk_of(s, phase);
		for (const lam_weight *w; (w = next_matrix(&all));)
			if (all.node->op->row) {
				lookup = LAM_MAX(lookup, mapped(w, w->matrix.stride));
			} else {
				passing += mapped(w, lam_tensor_size(w->tensor));
				r->sizes[phase] += lam_piece_room(piece_of(w));
			}
		r->costs[phase + 1] = largest = LAM_MAX(largest, passing);
	}
	for (size_t phase = phases; phase--;)
		r->sizes[phase] += r->sizes[phase + 1];
	for (size_t phase = 0; phase <= phases; phase++) {
		r->costs[phase] =
			LAM_MAX(r->costs[phase], lookup) + lam_pages_cost(r->sizes[phase]);
		r->least = LAM_MIN(r->least, r->costs[phase]);
	}
}

void lam_residence_stop(lam_residence *r)
{
	lam_pages_free(&r->memory);
	free(r->costs);
	free(r->sizes);
}

size_t lam_residence_choose(const lam_residence *r, size_t room)
{
	size_t first = 0;
	while (r->costs[first] > LAM_MAX(room, r->least))
		first++;
	return first;
}

/* Points a phase's matrices at their places. With a reader, it also fills those. */
static bool place(lam_residence *r, size_t phase, lam_reader *reader, lam_err *err)
{
	size_t at = r->sizes[phase + 1];
	lam_weight_walk all = walk_of(r->stage, phase);
	for (lam_weight *w; (w = next_matrix(&all));) {
		w->passing = phase < r->first_held || all.node->op->row;
		w->matrix.data = w->tensor->data;
		if (w->passing)
			continue;
		lam_piece piece = piece_of(w);
		piece.to = (uint8_t *)r->memory.data + at;
		at += lam_piece_room(piece);
		w->matrix.data = lam_piece_copy_of(piece, w->tensor->data);
		if (!reader)
			continue;
		lam_load load = { { piece }, 1 };
		lam_reader_submit(reader, &load);
		if (!lam_reader_finish(reader, &load, err))
			return false;
	}
	return true;
}

bool lam_residence_hold(lam_residence *r, size_t first, lam_err *err)
{
	size_t loaded = r->first_held;
	if (first == loaded && r->memory.data)
		return true;
	r->first_held = first;
	lam_pages_fit(&r->memory, r->sizes[first]);

	lam_reader *reader = lam_reader_start(1, err);
	bool ok = reader;
	for (size_t phase = 0; ok && phase < r->stage->plan.phase_count; phase++)
		ok = place(r, phase, phase < loaded ? reader : NULL, err);
	r->seconds += ok ? lam_reader_report(reader).waited : 0;
	lam_reader_stop(reader);
	return ok;
}
