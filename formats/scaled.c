#include "formats/scaled.h"

#include <math.h>

#include "base/doubles.h"

enum { BLOCK = 1 << 12 };

typedef struct {
	lam_tensor stored;
	double scale, offset, missing[2];
} packing;

static bool read_scaled(const lam_tensor *tensor, size_t first, size_t count, void *out,
			lam_err *err)
{
	const packing *p = ((const lam_grid *)tensor->private)->private;
	for (size_t at = 0; at < count; at += BLOCK) {
		double raw[BLOCK], x[BLOCK];
		size_t n = LAM_MIN(count - at, BLOCK);
		if (!lam_grid_read(&p->stored, first + at, n, raw, err))
			return false;
		lam_to_doubles(p->stored.type, raw, n, x);
		for (size_t i = 0; i < n; i++) {
			double value = x[i] == p->missing[0] || x[i] == p->missing[1] ? NAN : x[i];
			float single = (float)value * (float)p->scale + (float)p->offset;
			value = value * p->scale + p->offset;
			memcpy((uint8_t *)out + (at + i) * tensor->type->bytes,
			       tensor->type->bytes == 4 ? (void *)&single : &value,
			       tensor->type->bytes);
		}
	}
	return true;
}

void lam_scaled_unpack(lam_source *source, lam_tensor *tensor, lam_attribute_lookup *lookup,
		       void *variable)
{
	packing p = { *tensor, 1, 0, { NAN, NAN } };
	bool single_scale = true, single_offset = true, ignored;
	lookup(variable, "scale_factor", &p.scale, &single_scale);
	lookup(variable, "add_offset", &p.offset, &single_offset);
	if (p.scale == 1 && p.offset == 0)
		return;
	lookup(variable, "_FillValue", &p.missing[0], &ignored);
	lookup(variable, "missing_value", &p.missing[1], &ignored);
	p.stored.name = lam_arena_format(&source->arena, "%s", tensor->name);
	p.stored.source = source;

	bool narrow = tensor->type->bytes <= 2 || tensor->type == &lam_types[LAM_F32];
	lam_grid *grid = lam_arena_alloc(&source->arena, 1, sizeof *grid);
	memcpy(grid->chunk, ((const lam_grid *)tensor->private)->chunk, sizeof grid->chunk);
	grid->compute = read_scaled;
	grid->private = memcpy(lam_arena_alloc(&source->arena, 1, sizeof p), &p, sizeof p);
	tensor->type = &lam_types[narrow && single_scale && single_offset ? LAM_F32 : LAM_F64];
	tensor->private = grid;
}
