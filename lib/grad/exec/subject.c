#include "grad/exec/subject.h"

#include "base/doubles.h"
#include "formats/bst1.h"

enum { MAX_VALUES = 1 << 26, MAX_INPUTS = 256 };

/* Integers keep their type where BST1 has it. */
static bool read_integers(lam_subject *s, const lam_tensor *from, lam_tensor *to, lam_err *err)
{
	void *stored = lam_arena_alloc(&s->arena, from->count, from->type->bytes);
	to->data = stored;
	if (!lam_tensor_read(from, 0, from->count, stored, err))
		return false;
	if (lam_bst1_has(from->type))
		return true;
	int64_t *wide = lam_arena_alloc(&s->arena, from->count, sizeof *wide);
	for (size_t i = 0; i < from->count; i++) {
		double value;
		lam_to_doubles(from->type, to->data + i * from->type->bytes, 1, &value);
		wide[i] = value < 0x1p63 ? (int64_t)value : INT64_MAX;
	}
	to->type = &lam_types[LAM_I64];
	to->data = (const uint8_t *)wide;
	return true;
}

static bool add_input(lam_subject *s, const lam_tensor *from, lam_err *err)
{
	const lam_source *source = from->source;
	if (s->count == MAX_INPUTS || !from->count || from->count > MAX_VALUES)
		return lam_fail(err, "%s: there may be %d inputs, each of 1 to %d values",
				source->path, MAX_INPUTS, MAX_VALUES);
	s->records = lam_grow(s->records, &s->capacity, s->count + 2, sizeof *s->records);
	lam_tensor *to = &s->records[s->count++];
	*to = *from;
	char *path = lam_str_escape(lam_str_of(source->path));
	to->name = source->count > 1 ? lam_arena_format(&s->arena, "%s:%zu", path,
							(size_t)(from - source->tensors) + 1)
				     : lam_arena_format(&s->arena, "%s", path);
	free(path);
	if (from->type->kind > LAM_FLOAT)
		return read_integers(s, from, to, err);
	float *values = lam_arena_alloc(&s->arena, from->count, sizeof *values);
	to->type = &lam_types[LAM_F32];
	to->data = (const uint8_t *)values;
	return lam_tensor_read_f32(from, 0, from->count, values, err);
}

bool lam_subject_read(lam_subject *s, const char *path, lam_err *err)
{
	lam_source *source = lam_source_open(path, err);
	bool ok = source && lam_source_need_tensors(source, err);
	for (size_t i = 0; ok && i < source->count; i++)
		ok = add_input(s, &source->tensors[i], err);
	lam_source_close(source);
	return ok;
}

static double *doubles_of(lam_subject *s, const lam_tensor *t)
{
	double *values = lam_arena_alloc(&s->arena, t->count, sizeof *values);
	lam_to_doubles(t->type, t->data, t->count, values);
	return values;
}

bool lam_subject_start(lam_subject *s, const char *command, double timeout, lam_err *err)
{
	lam_tensor *dy = &s->records[s->count];
	if (!lam_program_start(&s->forward, command, "forward", timeout, err) ||
	    !lam_program_ask(&s->forward, s->records, s->count, dy, 1, err) ||
	    !lam_program_start(&s->backward, command, "backward", timeout, err))
		return false;
	if (dy->type->kind != LAM_FLOAT || !dy->count)
		return lam_fail(err, "%s: its output has no floats", s->forward.name);
	lam_type_id type = lam_type_id_of(dy->type);
	s->epsilon = type == LAM_F32 ? 0x1p-23 : type == LAM_F16 ? 0x1p-10 : 0x1p-7;
	s->output = doubles_of(s, dy);
	s->moved = doubles_of(s, dy);

	float *weights = lam_arena_alloc(&s->arena, dy->count, sizeof *weights);
	for (size_t i = 0; i < dy->count; i++)
		weights[i] = lam_seeded_weight(s->seed, i);
	dy->name = "the output's gradient";
	dy->type = &lam_types[LAM_F32];
	dy->data = (const uint8_t *)weights;
	return true;
}

void lam_subject_free(lam_subject *s)
{
	lam_program_stop(&s->forward);
	lam_program_stop(&s->backward);
	lam_arena_free(&s->arena);
	free(s->records);
}

bool lam_subject_forward(lam_subject *s, lam_err *err)
{
	lam_tensor output;
	if (!lam_program_ask(&s->forward, s->records, s->count, &output, 1, err))
		return false;
	if (output.count != s->records[s->count].count)
		return lam_fail(err, "%s: the shape of its output changes", s->forward.name);
	lam_to_doubles(output.type, output.data, output.count, s->moved);
	return true;
}

bool lam_subject_backward(lam_subject *s, size_t input, lam_tensor *shape, double **values,
			  lam_err *err)
{
	lam_tensor *answers = lam_alloc(s->count, sizeof *answers);
	bool ok = lam_program_ask(&s->backward, s->records, s->count + 1, answers, s->count, err);
	if (ok) {
		*shape = answers[input];
		*values = doubles_of(s, shape);
	}
	free(answers);
	return ok;
}
