#include "compare/replay/check.h"

#include <math.h>

#include "base/doubles.h"
#include "base/half.h"
#include "model/mixture.h"

/* RoPE's angles are products in f32, so their error grows with the position. */
#define STRAIN_PER_POSITION 2e-7

/* One draw of jitter can miss the two keys on which a row of attention hangs. */
enum { ATTENTION_DRAWS = 3 };

/* f16 leaves 13 bits of a float's fraction zero, and bf16 leaves 16. */
static double storage_of(const float *x, size_t count)
{
	uint32_t bits = 0;
	for (size_t i = 0; i < count && !(bits & 0x1fff); i++)
		bits |= isnan(x[i]) ? 0 : lam_bits_of(x[i]);
	return bits & 0x1fff ? LAM_STRAIN_F32 : bits & 0xffff ? LAM_STRAIN_F16 : LAM_STRAIN_BF16;
}

static void describe_span(lam_check *c)
{
	size_t matrices = 0;
	for (size_t i = 0; i < c->span.count; i++) {
		const lam_node *node = c->span.nodes[i];
		const lam_type *type = lam_matrix_type(node);
		if (type && node->op != &lam_op_positions) {
			c->product = node;
			matrices++;
		}
		c->quantized |= type && type->block > 1 && node->op->batch;
	}
	if (matrices > 1 || lam_span_has(&c->span, &lam_op_attention))
		c->product = NULL;
	c->rotates = lam_span_has(&c->span, &lam_op_rope);
}

/* A row that the engine has is judged even if it is not finite. */
static void find_rows(lam_replay *r, lam_check *c)
{
	const lam_slot *s = lam_slot_of(r, c->node);
	c->states = memset(lam_arena_alloc(&r->arena, r->rows, 1), LAM_ROW_ABSENT, r->rows);
	for (const lam_checkpoint *p = s->series.items; p < s->series.items + s->series.count;
	     p++) {
		size_t first = lam_row_at(r, p->position);
		for (size_t row = first; row < first + p->end - p->position; row++) {
			c->states[row] = s->want_states[row];
			c->judged += c->states[row] != LAM_ROW_ABSENT;
		}
	}
}

/* The result's own rounding counts too, and no row is taken to be steadier than the average. */
static float *measure_sway(lam_replay *r, const lam_check *c, lam_rounding how)
{
	const float *want = lam_slot_of(r, c->node)->want;
	float *sway = lam_arena_alloc(&r->arena, r->rows, sizeof *sway);
	size_t width = c->node->width, sound = 0;
	int draws = lam_span_has(&c->span, &lam_op_attention) ? ATTENTION_DRAWS : 1;
	double unit = how == LAM_JITTER ? LAM_JITTER_SIZE : LAM_STRAIN_BLOCKS / 2, sum = 0;
	for (int draw = 0; draw < draws; draw++) {
		const float *moved = lam_run_rounded(r, &c->span, how, (uint64_t)draw + 1);
		for (size_t row = c->span.from; row < r->rows; row++) {
			if (c->states[row] != LAM_ROW_SOUND)
				continue;
			lam_gap gap = lam_gap_of(want + row * width, moved + row * width, width);
			double share =
				gap.clashes ? 0 : pow(lam_gap_error(&gap, 0) / unit, 2) / draws;
			sway[row] += (float)share;
			sum += share;
			sound += draw == 0;
		}
	}
	for (size_t row = 0; row < r->rows; row++)
		sway[row] = (float)sqrt(1 + fmax(sway[row], sound ? sum / (double)sound : 0));
	return sway;
}

void lam_check_start(lam_replay *r, lam_check *c, const lam_node *node)
{
	*c = (lam_check){ lam_span_of(r, node), node };
	describe_span(c);
	const float *want = lam_want(r, node, c->span.from), *got = lam_got(r, node);
	find_rows(r, c);
	c->storage = storage_of(got + c->span.from * node->width,
				(r->rows - c->span.from) * node->width);
	c->residues = c->errors = lam_arena_alloc(&r->arena, r->rows, sizeof *c->errors);
	c->gap = lam_check_errors(r, c, want, r->rows, c->errors);
	if (lam_check_score(r, c, c->errors, r->rows).worst <= LAM_STRAIN_QUIET)
		return;
	c->sways[0] = measure_sway(r, c, LAM_JITTER);
	if (c->quantized)
		c->sways[1] = measure_sway(r, c, LAM_JITTER_BLOCKS);
}

lam_gap lam_check_errors(lam_replay *r, const lam_check *c, const float *values, size_t to,
			 float *errors)
{
	const float *got = lam_got(r, c->node);
	size_t width = c->node->width;
	lam_gap sum = { 0 };
	for (size_t row = c->span.from; row < to; row++) {
		if (c->states[row] == LAM_ROW_ABSENT)
			continue;
		lam_gap gap = lam_gap_of(values + row * width, got + row * width, width);
		errors[row] = (float)lam_gap_error(&gap, 0);
		lam_gap_add(&sum, &gap);
	}
	return sum;
}

static double sway_of(const lam_check *c, size_t row)
{
	return c->sways[c->in_blocks] ? c->sways[c->in_blocks][row] : 1;
}

double lam_check_strain(const lam_replay *r, const lam_check *c, const float *errors, size_t row)
{
	double position = (double)r->positions[row] +
			  (double)labs(lam_convention_of(r, c->node->layer)->shift);
	double strain = errors[row] / sway_of(c, row);
	return fmax(strain - (c->rotates ? STRAIN_PER_POSITION * position : 0), 0);
}

/* Ties excuse some rows, but not most: the first quartile of all of them counts. Over several
 * layers attention carries one other choice into every later row, so there only a
 * gross error does. */
static double quartile(const lam_replay *r, const lam_check *c, const float *errors, size_t to)
{
	double *strains = lam_alloc(to, sizeof *strains);
	size_t count = 0;
	for (size_t row = c->span.from; row < to; row++)
		if (c->states[row] != LAM_ROW_ABSENT)
			strains[count++] = lam_check_strain(r, c, errors, row);
	lam_sort_doubles(strains, count);
	double strain = count >= 8 ? strains[count / 4] : 0;
	free(strains);
	size_t routers = 0;
	for (size_t i = 0; i < c->span.count; i++)
		routers += c->span.nodes[i]->op == &lam_op_route;
	return routers > 1 ? strain / 4 : strain;
}

lam_score lam_check_score(const lam_replay *r, const lam_check *c, const float *errors, size_t to)
{
	lam_score score = { 0 };
	size_t count = 0;
	for (size_t row = c->span.from; row < to; row++) {
		if (c->states[row] == LAM_ROW_ABSENT ||
		    (c->states[row] == LAM_ROW_TIED && isfinite(errors[row])))
			continue;
		double strain = lam_check_strain(r, c, errors, row);
		score.worst = fmax(score.worst, strain);
		score.error = fmax(score.error, errors[row]);
		score.rms += strain * strain;
		count++;
	}
	score.rms = count ? sqrt(score.rms / (double)count) : 0;
	if (memchr(c->states, LAM_ROW_TIED, to)) {
		double most = quartile(r, c, errors, to);
		score = (lam_score){ fmax(score.worst, most), fmax(score.rms, most),
				     fmax(score.error, most) };
	}
	return score;
}

bool lam_check_fails(const lam_replay *r, const lam_check *c)
{
	lam_score score = lam_check_score(r, c, c->residues, r->rows);
	return !c->rounded && score.worst > c->tolerance && score.error > r->report->threshold;
}

double lam_check_dot(lam_replay *r, const lam_check *c, const float *const v[4], size_t to)
{
	const float *got = lam_got(r, c->node);
	size_t width = c->node->width;
	double sum = 0;
	for (size_t row = c->span.from; row < to; row++) {
		if (c->states[row] != LAM_ROW_SOUND)
			continue;
		double dot = 0, norm = 0, sway = sway_of(c, row);
		for (size_t i = row * width; i < (row + 1) * width; i++) {
			dot += (double)(v[0][i] - v[1][i]) * (v[2][i] - v[3][i]);
			norm += (double)got[i] * got[i];
		}
		if (norm > 0)
			sum += dot / (norm * sway * sway);
	}
	return sum;
}
