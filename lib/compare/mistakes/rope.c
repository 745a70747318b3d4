/* rope.c: mistakes in which channels RoPE pairs, and in how fast they turn. */
#include <math.h>

#include "base/half.h"
#include "compare/mistakes/mistake.h"

/* A variant's bits: what is rounded, and whether to f16 or else to bf16. */
enum { POSITIONS = 1, FREQUENCIES = 2, ANGLES = 4, IN_F16 = 8 };

static float narrowed(float x, int variant, int part)
{
	if (!(variant & part))
		return x;
	return variant & IN_F16 ? lam_from_f16(lam_to_f16(x)) : lam_from_bf16(lam_to_bf16(x));
}

/* At position 1, the model's own op takes its frequencies for the angles. */
static void loose_rope(const lam_node *node, const lam_call *call)
{
	const lam_run *run = (const lam_run *)node;
	long offset = lam_convention_of(run->replay, node->layer)->shift +
		      (run->offsets ? run->offsets[lam_run_row(run, call)] : 0);
	float position = narrowed((float)((long)call->position + offset), run->variant, POSITIONS);
	lam_settings settings = run->settings;
	for (float *f = settings.rope.frequencies;
	     f < settings.rope.frequencies + settings.head_size / 2; f++)
		*f = narrowed(position * narrowed(*f, run->variant, FREQUENCIES), run->variant,
			      ANGLES);
	lam_node plain = *node;
	lam_call once = *call;
	plain.settings = &settings;
	once.position = 1;
	lam_op_rope.row(&plain, &once);
}

const lam_op lam_op_loose_rope = { "rope", .row = loose_rope };

static void propose_pairing(const lam_case *c)
{
	lam_propose(c,
		    (lam_edit){ .text = "pairs adjacent channels, where this model pairs halves" });
	lam_propose(c, (lam_edit){ .value = 1,
				   .text = "pairs halves, where GGUF's order of channels calls for "
					   "adjacent ones" });
}

static void pair_input(lam_run *run, const lam_edit *edit)
{
	size_t width = run->node.width;
	lam_interleave(lam_run_input(run, 0) + run->from * width, (run->to - run->from) * width,
		       run->settings.head_size, !edit->value);
}

static void pair_output(lam_run *run, const lam_edit *edit)
{
	size_t width = run->node.width;
	lam_interleave(run->out + run->from * width, (run->to - run->from) * width,
		       run->settings.head_size, edit->value);
}

static double plain_frequency(const lam_settings *s, double base, size_t pair)
{
	return pow(base, -2.0 * (double)pair / (double)s->head_size);
}

static bool is_scaled(const lam_settings *s)
{
	size_t last = s->head_size / 2 - 1;
	return s->rope.gain != 1 ||
	       fabs(s->rope.frequencies[last] / plain_frequency(s, s->rope.base, last) - 1) > 1e-4;
}

static void unscale(lam_run *run, const lam_edit *edit)
{
	for (size_t i = 0; i < run->settings.head_size / 2; i++)
		run->settings.rope.frequencies[i] =
			(float)plain_frequency(&run->settings, edit->value, i);
	run->settings.rope.gain = 1;
}

static void propose_unscaled(const lam_case *c)
{
	if (is_scaled(c->node->settings))
		lam_propose(c, (lam_edit){ .value = c->node->settings->rope.base });
}

static void propose_other_layer(const lam_case *c)
{
	const lam_model *m = c->replay->model;
	const lam_settings *own = c->node->settings;
	for (int layer = 0; layer < m->layers; layer++) {
		const lam_settings *s = &m->settings[layer];
		if (s->head_size == own->head_size &&
		    (s->rope.base != own->rope.base || s->rope.factor != own->rope.factor)) {
			lam_propose(c, (lam_edit){ .value = layer });
			return;
		}
	}
}

static void take_other_layer(lam_run *run, const lam_edit *edit)
{
	run->settings.rope = run->replay->model->settings[(int)edit->value].rope;
}

static void propose_bases(const lam_case *c)
{
	double own = c->node->settings->rope.base;
	lam_propose(c, (lam_edit){ .value = own * 1.001, .own = own });
	for (int third = 3; third <= 24; third++)
		lam_propose(c, (lam_edit){ .value = pow(10, third / 3.0), .own = own });
}

static void propose_unscaled_bases(const lam_case *c)
{
	if (is_scaled(c->node->settings))
		propose_bases(c);
}

static void rebase(lam_run *run, const lam_edit *edit)
{
	lam_settings *s = &run->settings;
	for (size_t i = 0; i < s->head_size / 2; i++)
		s->rope.frequencies[i] *= (float)plain_frequency(s, edit->value / s->rope.base, i);
}

static void propose_factors(const lam_case *c)
{
	for (int half = -10; half <= 10; half++)
		lam_propose(c, (lam_edit){ .value = half ? pow(2, half / 2.0) : 1.001 });
}

static void slow_down(lam_run *run, const lam_edit *edit)
{
	for (size_t i = 0; i < run->settings.head_size / 2; i++)
		run->settings.rope.frequencies[i] /= (float)edit->value;
}

static void propose_gain(const lam_case *c)
{
	if (c->node->settings->rope.gain != 1)
		lam_propose(c, (lam_edit){ .value = 1, .own = c->node->settings->rope.gain });
}

static void set_gain(lam_run *run, const lam_edit *edit)
{
	run->settings.rope.gain = (float)edit->value;
}

static void propose_roundings(const lam_case *c)
{
	for (int variant = 1; variant < 2 * IN_F16; variant++) {
		const char *what = variant & ANGLES	   ? "angles"
				   : variant & FREQUENCIES ? "frequencies"
							   : "positions";
		lam_propose(c, (lam_edit){ .value = variant,
					   .text = lam_arena_format(
						   &c->replay->arena,
						   "rounds its %s to %s, where they need f32", what,
						   variant & IN_F16 ? "f16" : "bf16") });
	}
}

static void round_angles(lam_run *run, const lam_edit *edit)
{
	run->node.op = &lam_op_loose_rope;
	run->variant = (int)edit->value;
}

const lam_mistake lam_rope_mistakes[] = {
	{ "rope", &lam_op_rope, propose_pairing, pair_input, pair_output, .shared = true },
	{ "rope", &lam_op_rope, propose_unscaled, unscale,
	  .text = "does not scale its frequencies, as this model does", .shared = true },
	{ "rope", &lam_op_rope, propose_other_layer, take_other_layer,
	  .text = "has the base and scaling of the other class of layer, such as layer {}",
	  .shared = true },
	{ "rope", &lam_op_rope, propose_bases, rebase,
	  .text = "has the base {}, where this model has {}", LAM_GEOMETRIC, true },
	{ "rope", &lam_op_rope, propose_unscaled_bases, unscale,
	  .text = "has the base {} and no scaling, where this model has {} and scales",
	  LAM_GEOMETRIC, true },
	{ "rope", &lam_op_rope, propose_factors, slow_down,
	  .text = "divides every angle by {}, which this model does not", LAM_GEOMETRIC, true },
	{ "rope", &lam_op_rope, propose_gain, set_gain,
	  .text = "multiplies its result by {}, where this model's scaling calls for {}",
	  LAM_GEOMETRIC, true },
	{ "rope", &lam_op_rope, propose_roundings, round_angles, .shared = true },
	{ 0 },
};
