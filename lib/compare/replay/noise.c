/* noise.c: how much strain this engine's rounding accounts for.
 *
 * Values that all fit a narrow type show it at once. Rounding inside an op does not: keys kept in
 * f16, GELU from a table, 8-bit activations. But an engine does that to a whole family of ops, so a
 * family's usual strain is taken for noise, up to what such an op could owe to rounding at all. */
#include <math.h>

#include "base/doubles.h"
#include "compare/replay/check.h"

/* How many times the usual strain is a finding. */
#define MARGIN 4

/* The most that a family may usually have, where it rounds to f16 or to 8 or so bits. */
#define CEILING_F16 (6 * LAM_STRAIN_F16)
#define CEILING_COARSE (4 * LAM_STRAIN_BF16)

static bool same_family(const lam_check *a, const lam_check *b)
{
	if (a->product && b->product && a->product->op == &lam_op_linear)
		return b->product->op == &lam_op_linear &&
		       lam_matrix_type(a->product) == lam_matrix_type(b->product);
	return strcmp(a->node->label, b->node->label) == 0 && !a->product == !b->product &&
	       (!a->product || a->product->op == b->product->op);
}

typedef struct {
	lam_check **members;
	size_t count;
} family;

/* The lower median of the members' strains up to a ceiling, or 0 if none is that low. */
static double usual_strain(const lam_replay *r, family f, double ceiling)
{
	double *strains = lam_alloc(f.count, sizeof *strains);
	size_t count = 0;
	for (size_t i = 0; i < f.count; i++) {
		double strain =
			lam_check_score(r, f.members[i], f.members[i]->residues, r->rows).worst;
		if (strain <= ceiling)
			strains[count++] = fmax(strain, 1e-30);
	}
	lam_sort_doubles(strains, count);
	double usual = count ? strains[(count - 1) / 2] : 0;
	free(strains);
	return usual;
}

/* The narrowest type that a quarter of the computed tensors fit. */
static double engine_storage(const lam_check *checks, size_t count)
{
	size_t computed = 0, f16 = 0, bf16 = 0;
	for (const lam_check *c = checks; c < checks + count; c++) {
		if (!c->judged || (c->product && !c->product->op->batch) || !c->gap.norms[1])
			continue;
		computed++;
		f16 += c->storage >= LAM_STRAIN_F16;
		bf16 += c->storage >= LAM_STRAIN_BF16;
	}
	return 4 * bf16 > computed  ? LAM_STRAIN_BF16
	       : 4 * f16 > computed ? LAM_STRAIN_F16
				    : LAM_STRAIN_F32;
}

/* An op that overflows in one layer works in f16 in all, whatever type it hands its
 * result on in. */
static void spread_overflow(lam_check *checks, size_t count)
{
	for (const lam_check *c = checks; c < checks + count; c++)
		for (size_t i = 0; c->gap.infinities[1] && i < count; i++)
			if (strcmp(checks[i].node->label, c->node->label) == 0)
				checks[i].storage = fmax(checks[i].storage, LAM_STRAIN_F16);
}

/* A product that ends in f16 may have been summed in f16. */
static double least_strain(const lam_check *c, double storage)
{
	if (c->storage != LAM_STRAIN_F16 || !c->product || !c->product->op->batch)
		return fmax(storage, c->storage);
	double terms = (double)c->product->inputs[0]->width;
	return fmax(storage, LAM_STRAIN_F16 * fmax(1, sqrt(terms) / 6));
}

static bool rounds_inside(const lam_check *c)
{
	for (size_t i = 0; i < c->span.count; i++) {
		const lam_node *node = c->span.nodes[i];
		if (node->op->batch || lam_matrix_type(node) ||
		    (node->op == &lam_op_activation && node->settings->activation != LAM_SILU))
			return true;
	}
	return false;
}

/* Attention may also be summed in f16, and then strays further with every position. */
static bool attends(const lam_check *c)
{
	return lam_span_has(&c->span, &lam_op_attention);
}

static bool is_wide(family f)
{
	for (size_t i = 1; i < f.count; i++)
		if (f.members[i]->product != f.members[0]->product &&
		    strcmp(f.members[i]->node->label, f.members[0]->node->label) != 0)
			return true;
	return false;
}

/* `coarse` says that the engine's products are known to keep only 8 or so bits. Returns the usual
 * strain. */
static double calibrate_family(const lam_replay *r, family f, double storage, bool coarse)
{
	for (size_t i = 0; i < f.count; i++)
		f.members[i]->in_blocks = false;
	bool blocks = f.members[0]->quantized &&
		      usual_strain(r, f, INFINITY) > fmax(1.5 * storage, 2 * LAM_STRAIN_F16);
	for (size_t i = 0; i < f.count; i++)
		f.members[i]->in_blocks = blocks && f.members[i]->quantized;

	double f16 =
		CEILING_F16 * (attends(f.members[0]) ? fmax(1, sqrt((double)r->reach / 256)) : 1);
	double ceiling = !rounds_inside(f.members[0])	  ? storage
			 : blocks || coarse || is_wide(f) ? fmax(CEILING_COARSE, f16)
							  : f16;
	double usual = usual_strain(r, f, ceiling);
	double level = usual <= LAM_STRAIN_F32 ? usual
		       : blocks		       ? fmax(usual, LAM_STRAIN_BLOCKS)
					       : fmax(usual, LAM_STRAIN_F16);
	for (size_t i = 0; i < f.count; i++) {
		lam_check *c = f.members[i];
		c->tolerance = MARGIN * fmax(level, least_strain(c, storage));
		c->goal = usual ? c->tolerance : fmax(c->tolerance, ceiling);
	}
	return usual;
}

static const char *name_of(double strain)
{
	return strain <= LAM_STRAIN_F32 ? "f32" : strain <= 3 * LAM_STRAIN_F16 ? "f16" : "bf16";
}

static const char *describe(lam_replay *r, double storage, double products, bool blocks,
			    double attention)
{
	lam_arena *arena = &r->report->arena;
	const char *text = name_of(storage);
	if (blocks)
		text = lam_arena_format(arena, "%s, products with 8-bit activations", text);
	else if (products > 3 * storage)
		text = lam_arena_format(arena, "%s, products in %s", text, name_of(products));
	if (attention > 3 * storage)
		text = lam_arena_format(arena, "%s, attention in %s", text, name_of(attention));
	return text;
}

/* Families of plain products go first, since they are the largest and vouch for the others. */
void lam_calibrate(lam_replay *r, lam_check *checks, size_t count)
{
	double storage = engine_storage(checks, count), products = 0, attention = 0;
	bool blocks = false, *done = lam_alloc(count, sizeof *done);
	family f = { lam_alloc(count, sizeof(lam_check *)) };
	spread_overflow(checks, count);
	for (size_t turn = 0; turn < 2 * count; turn++) {
		lam_check *c = &checks[turn < count ? turn : turn - count];
		bool linear = c->product && c->product->op == &lam_op_linear;
		if (done[c - checks] || !c->judged || (turn < count && !linear))
			continue;
		f.count = 0;
		for (lam_check *other = c; other < checks + count; other++)
			if (other->judged && !done[other - checks] && same_family(c, other)) {
				f.members[f.count++] = other;
				done[other - checks] = true;
			}
		bool coarse = blocks || fmax(storage, products) > 3 * LAM_STRAIN_F16;
		double usual = calibrate_family(r, f, storage, coarse);
		blocks |= c->in_blocks && usual > 0;
		if (linear)
			products = fmax(products, usual);
		else if (attends(c) && !c->in_blocks)
			attention = fmax(attention, usual);
	}
	r->report->rounding = describe(r, storage, products, blocks, attention);
	free(f.members);
	free(done);
}

bool lam_follows_rounding(lam_replay *r, lam_check *c)
{
	static const double strains[] = { [LAM_ROUND_F16] = LAM_STRAIN_F16,
					  [LAM_ROUND_BF16] = LAM_STRAIN_BF16,
					  [LAM_ROUND_BLOCKS] = 4 * LAM_STRAIN_BLOCKS };
	double strain = lam_check_score(r, c, c->errors, r->rows).worst;
	const float *want = lam_want(r, c->node, c->span.from), *got = lam_got(r, c->node);
	for (lam_rounding how = LAM_ROUND_F16; how <= LAM_ROUND_BLOCKS; how++) {
		if (strain > MARGIN * strains[how])
			continue;
		const float *moved = lam_run_rounded(r, &c->span, how, 0);
		double both =
			lam_check_dot(r, c, (const float *[]){ got, want, moved, want }, r->rows);
		double ours =
			lam_check_dot(r, c, (const float *[]){ moved, want, moved, want }, r->rows);
		double theirs =
			lam_check_dot(r, c, (const float *[]){ got, want, got, want }, r->rows);
		if (both > 0.4 * sqrt(ours * theirs) && theirs < 10 * ours)
			return true;
	}
	return false;
}
