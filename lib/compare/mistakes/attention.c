/* attention.c: the wrong scale, mask or key head, and a cap on the scores. */
#include <math.h>

#include "compare/mistakes/mistake.h"

/* Masks that no model of ours has. The last three are a cache's doing, after the first step. */
enum { CAUSAL, WHOLE_STEP, ONE_AHEAD, NOT_ITSELF, OVERWRITTEN, EMPTY_SLOT };

static bool sees(const lam_run *run, size_t row, size_t key)
{
	const lam_replay *r = run->replay;
	if (key > row)
		return r->steps[key] == r->steps[row] &&
		       (run->variant == WHOLE_STEP ||
			(run->variant == ONE_AHEAD && key == row + 1));
	if (row >= r->decode && key == (run->variant == NOT_ITSELF    ? row
					: run->variant == OVERWRITTEN ? r->decode - 1
								      : SIZE_MAX))
		return false;
	return !run->settings.window || row - key < run->settings.window;
}

static void mix_head(const lam_run *run, size_t row, size_t head, const float *q, float *out)
{
	const lam_settings *s = &run->settings;
	size_t size = s->head_size, at = head / (s->heads / s->kv_heads) * size;
	size_t end = run->variant == WHOLE_STEP ? run->replay->reach
						: LAM_MIN(row + 2, run->replay->reach);
	bool empty = run->variant == EMPTY_SLOT && row >= run->replay->decode;
	float top = empty ? 0 : -INFINITY, total = empty;
	const lam_row_kernels *k = run->replay->compute.kernels->row;
	memset(out, 0, size * sizeof *out);
	for (size_t key = 0; key < end; key++) {
		if (!sees(run, row, key))
			continue;
		size_t first = key * s->kv_heads * size + at;
		double dot = 0;
		for (size_t i = 0; i < size; i++)
			dot += (double)q[i] * run->in[1][first + i];
		dot *= s->attention_scale;
		float score =
			(float)(run->parameter ? run->parameter * tanh(dot / run->parameter) : dot);
		if (score > top) {
			k->add(NULL, out, expf(top - score), out, size);
			total *= expf(top - score);
			top = score;
		}
		k->add(out, run->in[2] + first, expf(score - top), out, size);
		total += expf(score - top);
	}
	k->add(NULL, out, 1 / total, out, size);
}

static void loose_attention(const lam_node *node, const lam_call *call)
{
	const lam_run *run = (const lam_run *)node;
	size_t size = run->settings.head_size;
	for (size_t head = 0; head < run->settings.heads; head++)
		mix_head(run, lam_run_row(run, call), head, call->in[0] + head * size,
			 call->out + head * size);
}

static const lam_op op_loose_attention = { "attention", .row = loose_attention };

static void propose_scales(const lam_case *c)
{
	double own = c->node->settings->attention_scale;
	for (int power = -7; power <= 7; power++)
		lam_propose(c, (lam_edit){ .value = ldexp(own, power), .own = own });
}

static void set_scale(lam_run *run, const lam_edit *edit)
{
	run->settings.attention_scale = (float)edit->value;
}

static void propose_no_window(const lam_case *c)
{
	if (c->node->settings->window)
		lam_propose(c, (lam_edit){ .own = (double)c->node->settings->window,
					   .text = lam_arena_format(
						   &c->replay->arena,
						   "has no window, where this layer's is %zu",
						   c->node->settings->window) });
}

/* The first bad row is the smaller window's length, or a little later if the key was
 * a light one. */
static void propose_windows(const lam_case *c)
{
	size_t own = c->node->settings->window;
	lam_edit edit = { .own = (double)own,
			  .text = own ? "has a window of {}, where this layer's is {}"
				      : "has a window of {}, where this layer has none" };
	for (size_t back = 0; back < c->first_bad && back <= 64; back += 1 + back / 8) {
		edit.value = (double)(c->first_bad - back);
		lam_propose(c, edit);
	}
	for (size_t more = 1; own && more < 16; more *= 2) {
		edit.value = (double)(own + more);
		lam_propose(c, edit);
	}
}

static void set_window(lam_run *run, const lam_edit *edit)
{
	run->settings.window = (size_t)fmax(edit->value, 0);
}

static void propose_future(const lam_case *c)
{
	lam_propose(c,
		    (lam_edit){ .value = WHOLE_STEP, .text = "has no causal mask within a step" });
	lam_propose(c,
		    (lam_edit){ .value = ONE_AHEAD, .text = "lets each token see the next one" });
}

static void propose_cache(const lam_case *c)
{
	static const char *const texts[] = {
		[NOT_ITSELF] = "after the first step, a token does not see its own key",
		[OVERWRITTEN] = "the second step overwrites the cache's last key",
		[EMPTY_SLOT] = "the second step leaves an empty slot in the cache",
	};
	for (int variant = NOT_ITSELF; c->replay->decode < c->replay->rows && variant <= EMPTY_SLOT;
	     variant++)
		lam_propose(c, (lam_edit){ .value = variant, .text = texts[variant] });
}

static void set_mask(lam_run *run, const lam_edit *edit)
{
	run->node.op = &op_loose_attention;
	run->variant = (int)edit->value;
}

static void propose_caps(const lam_case *c)
{
	for (int cap = 1; cap <= 256; cap *= 4)
		lam_propose(c, (lam_edit){ .value = cap });
}

static void cap_scores(lam_run *run, const lam_edit *edit)
{
	run->node.op = &op_loose_attention;
	run->parameter = edit->value;
}

/* Gives each query head a copy of the key head that the table names. */
static void regroup(lam_run *run, const lam_edit *edit)
{
	lam_settings *s = &run->settings;
	size_t size = s->head_size, rows = run->replay->reach;
	for (int i = 1; i <= 2; i++) {
		float *copy = lam_arena_alloc(&run->scratch, rows * s->heads, size * sizeof *copy);
		for (size_t n = 0; n < run->to * s->heads; n++) {
			size_t head = (size_t)edit->table[n % s->heads] % s->kv_heads;
			memcpy(copy + n * size,
			       run->in[i] + (n / s->heads * s->kv_heads + head) * size,
			       size * sizeof *copy);
		}
		run->in[i] = copy;
	}
	s->kv_heads = s->heads;
}

static void propose_modulo(const lam_case *c)
{
	const lam_settings *s = c->node->settings;
	float *table = lam_case_table(c, s->heads);
	for (size_t head = 0; head < s->heads; head++)
		table[head] = (float)head;
	if (s->kv_heads > 1 && s->kv_heads < s->heads)
		lam_propose(c, (lam_edit){ .value = (double)s->kv_heads,
					   .table = table,
					   .own = (double)s->heads / (double)s->kv_heads });
}

static double head_distance(const lam_case *c, const float *values, size_t head, size_t rows)
{
	size_t size = c->node->settings->head_size;
	double sum = 0;
	for (size_t row = 0, at = head * size; row < rows; row++, at += c->node->width)
		if (lam_case_judges(c, row))
			sum += lam_gap_of(values + at, c->got + at, size).squares;
	return sum;
}

/* With all heads on one key head at a time, each head shows which one it read. */
static void propose_any_grouping(const lam_case *c)
{
	static const lam_mistake regrouping = { "layout", &lam_op_attention, .before = regroup };
	const lam_settings *s = c->node->settings;
	if (!c->got || s->kv_heads == 1)
		return;
	float *table = lam_case_table(c, s->heads), *same = lam_case_table(c, s->heads);
	float *least = lam_case_table(c, s->heads);
	size_t rows = LAM_MIN(c->first_bad + 4, c->replay->rows);
	lam_theory theory = { { { &regrouping, c->node, .table = same } }, 1 };
	for (size_t key = 0; key < s->kv_heads; key++) {
		for (size_t head = 0; head < s->heads; head++)
			same[head] = (float)key;
		const float *values = lam_run_theory(c->replay, &c->check->span, &theory, rows);
		for (size_t head = 0; head < s->heads; head++) {
			float distance = (float)head_distance(c, values, head, rows);
			if (!key || distance < least[head]) {
				least[head] = distance;
				table[head] = (float)key;
			}
		}
	}
	size_t head = 0;
	while (head < s->heads && (size_t)table[head] == head * s->kv_heads / s->heads)
		head++;
	if (head < s->heads)
		lam_propose(
			c, (lam_edit){ .value = (double)head, .own = table[head], .table = table });
}

const lam_mistake lam_attention_mistakes[] = {
	{ "mask", &lam_op_attention, propose_no_window, set_window },
	{ "mask", &lam_op_attention, propose_windows, set_window, .fit = LAM_WHOLE },
	{ "attention-scale", &lam_op_attention, propose_scales, set_scale,
	  .text = "scales its scores by {}, where this model has {}", LAM_GEOMETRIC },
	{ "layout", &lam_op_attention, propose_modulo, regroup,
	  .text = "query head h reads key head h % {}, where it should read h / {}" },
	{ "layout", &lam_op_attention, propose_any_grouping, regroup,
	  .text = "query heads read the wrong key heads: head {} reads {}" },
	{ "mask", &lam_op_attention, propose_future, set_mask },
	{ "position", &lam_op_attention, propose_cache, set_mask },
	{ "softcap", &lam_op_attention, propose_caps, cap_scores,
	  .text = "caps its scores at {}, which this model does not", LAM_GEOMETRIC },
	{ 0 },
};
