#include "tools/capture/slot.h"

#include <ggml-backend.h>

#include "base/mem.h"
#include "base/types.h"

float *slot_reserve(slot *s, size_t count)
{
	s->count = count;
	return s->values = lam_grow(s->values, &s->capacity, count, sizeof *s->values);
}

/* ggml's plain types have the same numbers as ours. */
void slot_keep(slot *s, const struct ggml_tensor *t)
{
	const lam_type *type = &lam_types[t->type];
	if (type->block != 1 || t->nb[0] != type->bytes || !ggml_nelements(t))
		return;
	uint8_t *bytes = lam_resize(NULL, ggml_nbytes(t), 1);
	ggml_backend_tensor_get(t, bytes, 0, ggml_nbytes(t));
	float *out = slot_reserve(s, (size_t)ggml_nelements(t));
	for (int64_t row = 0; row < ggml_nrows(t); row++, out += t->ne[0]) {
		int64_t plane = row / t->ne[1];
		type->decode(bytes + row % t->ne[1] * t->nb[1] + plane % t->ne[2] * t->nb[2] +
				     plane / t->ne[2] * t->nb[3],
			     (size_t)t->ne[0], out);
	}
	free(bytes);
}
