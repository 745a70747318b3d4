/* search.c: tries each known mistake in each op of a span, and then a second on top of the best. */
#include <math.h>

#include "compare/replay/fit.h"

enum {
	FIRST_ROWS = 12, /* past the first bad one, on which every mistake is tried */
	FINALISTS = 6,	 /* which are then tried on all */
	LONG_SPAN = 80,	 /* of several layers, where a mistake is taken to be in all of them */
};

#define GAIN 2.2    /* how many times a theory must reduce the strain */
#define HOPELESS 4  /* times the strain that it must come down to */
#define OUTDOES 0.7 /* and how well a later one must do, to be named ahead of an earlier */

static const lam_mistake *const tables[] = {
	lam_rope_mistakes, lam_position_mistakes, lam_attention_mistakes, lam_norm_mistakes,
	lam_ffn_mistakes,  lam_layout_mistakes,	  lam_weight_mistakes,
};

typedef struct lam_search {
	lam_fitting fitting;
	bool fails;
	size_t first_bad;
	lam_steps steps;
	lam_theory given; /* what the new edit is added to */
	lam_edit place;	  /* its mistake, node and reach */
	lam_candidate proposed;
	lam_candidate *candidates;
	size_t count, capacity;
} lam_search;

void lam_propose(const lam_case *c, lam_edit edit)
{
	lam_search *s = c->search;
	edit.mistake = s->place.mistake;
	edit.node = s->place.node;
	edit.everywhere = s->place.everywhere;
	edit.steps = s->steps;
	edit.text = edit.text ? edit.text : edit.mistake->text;
	lam_theory theory = s->given;
	theory.edits[theory.count++] = edit;
	lam_candidate tried = lam_fit_try(&s->fitting, theory);
	if (!s->proposed.theory.count || tried.score.rms < 0.999 * s->proposed.score.rms)
		s->proposed = tried;
}

static void try_place(lam_search *s, lam_edit place)
{
	lam_replay *r = s->fitting.replay;
	const lam_check *check = s->fitting.check;
	lam_case c = { r, check, place.node, .first_bad = s->first_bad, .search = s };
	if (place.node == check->node && !s->given.count && !place.everywhere) {
		c.got = lam_got(r, place.node);
		c.want = lam_want(r, place.node, check->span.from);
	}
	s->place = place;
	s->proposed = (lam_candidate){ 0 };
	if (place.mistake->propose)
		place.mistake->propose(&c);
	else
		lam_propose(&c, (lam_edit){ 0 });
	if (!s->proposed.theory.count)
		return;
	lam_fit_value(&s->fitting, &s->proposed, s->given.count);
	s->candidates = lam_grow(s->candidates, &s->capacity, s->count + 1, sizeof *s->candidates);
	s->candidates[s->count++] = s->proposed;
}

static void try_mistake(lam_search *s, const lam_mistake *m)
{
	const lam_node_span *span = &s->fitting.check->span;
	for (size_t i = 0; i < span->count; i++) {
		lam_edit place = { m, span->nodes[i], true };
		if (m->op && m->op != place.node->op)
			continue;
		size_t before = 0, after = 0;
		for (size_t k = 0; k < span->count; k++)
			*(k < i ? &before : &after) +=
				k != i && lam_edit_reaches(&place, span->nodes[k]);
		if (!before && after && (m->shared || span->count > LONG_SPAN))
			try_place(s, place);
		place.everywhere = false;
		if (span->count <= LONG_SPAN || (!before && !after))
			try_place(s, place);
	}
}

static void fit_all(const lam_fitting *f, lam_candidate *c)
{
	for (size_t turn = 0; turn < (c->theory.count > 1 ? 6 : 1); turn++)
		lam_fit_value(f, c, turn % c->theory.count);
}

/* Fits it again on four times the rows, until it has seen all. One that is far off on the rows that
 * it was fitted to cannot be mended by more, and is only scored on the rest. */
static lam_candidate widen(lam_fitting f, lam_candidate c)
{
	size_t from = f.check->span.from, rows = f.replay->rows;
	fit_all(&f, &c);
	while (f.to < rows && c.score.worst <= HOPELESS * f.check->goal) {
		f.to = LAM_MIN(from + 4 * (f.to - from), rows);
		c = lam_fit_try(&f, c.theory);
		fit_all(&f, &c);
	}
	if (f.to < rows) {
		f.to = rows;
		return lam_fit_try(&f, c.theory);
	}
	for (size_t i = 0; i < c.theory.count; i++)
		lam_fit_round(&f, &c, i);
	return c;
}

/* The best theory with one more edit, if any beats `given`. */
static lam_candidate extend(lam_search *s, lam_theory given)
{
	s->given = given;
	s->count = 0;
	for (size_t i = 0; i < LAM_COUNT(tables); i++)
		for (const lam_mistake *m = tables[i]; m->cause; m++)
			if (s->fails || !m->gross)
				try_mistake(s, m);

	double plain = lam_fit_try(&s->fitting, given).score.rms, least = plain;
	for (size_t i = 0; i < s->count; i++)
		least = fmin(least, s->candidates[i].score.rms);
	double cut =
		fmin(1.5 * least + LAM_STRAIN_QUIET / 4, fmin(0.97 * plain, (least + plain) / 2));
	lam_candidate best = { .score = { INFINITY, INFINITY } };
	for (size_t i = 0, finalists = 0; i < s->count; i++) {
		double rms = s->candidates[i].score.rms;
		if (!(rms <= cut) || (finalists++ >= FINALISTS && rms > least))
			continue;
		lam_candidate wide = widen(s->fitting, s->candidates[i]);
		if (wide.score.rms + LAM_STRAIN_QUIET / 10 < OUTDOES * best.score.rms)
			best = wide;
	}
	return best;
}

static bool explains(const lam_replay *r, const lam_check *c, lam_score after, double gain)
{
	lam_score before = lam_check_score(r, c, c->errors, r->rows);
	return after.worst <= c->goal &&
	       (gain * after.rms < before.rms ||
		(gain * after.worst < before.worst && before.worst > c->tolerance / 2));
}

static void adopt(lam_replay *r, lam_check *c, lam_theory theory)
{
	c->theory = theory;
	c->residues = lam_arena_alloc(&r->arena, r->rows, sizeof *c->residues);
	lam_check_errors(r, c, lam_run_theory(r, &c->span, &theory, r->rows), r->rows, c->residues);
}

static size_t find_first_bad(const lam_replay *r, const lam_check *c)
{
	double bar = fmin(c->tolerance, lam_check_score(r, c, c->errors, r->rows).worst / 2);
	size_t row = c->span.from;
	while (row + 1 < r->rows &&
	       (c->states[row] != LAM_ROW_SOUND || lam_check_strain(r, c, c->errors, row) <= bar))
		row++;
	return row;
}

static lam_steps bad_steps(const lam_replay *r, const lam_check *c)
{
	bool bad[2] = { 0 };
	for (size_t row = 0; row < r->rows; row++)
		bad[row >= r->decode] |= c->states[row] == LAM_ROW_SOUND &&
					 lam_check_strain(r, c, c->errors, row) > c->goal;
	return r->decode == r->rows || bad[0] == bad[1] ? LAM_ALL_STEPS
	       : bad[0]					? LAM_FIRST_STEP
							: LAM_LATER_STEPS;
}

bool lam_search_mistakes(lam_replay *r, lam_check *c)
{
	lam_search s = { { r, c }, lam_check_fails(r, c), find_first_bad(r, c) };
	/* A parameter can be bent to fit the noise of a row or two. */
	if (!s.fails && (c->judged < 4 || c->span.count > LONG_SPAN))
		return false;
	s.fitting.to = LAM_MIN(s.first_bad + FIRST_ROWS, r->rows);
	s.fitting.errors = lam_alloc(r->rows, sizeof(float));
	lam_candidate best = extend(&s, (lam_theory){ 0 });
	if (s.fails && !explains(r, c, best.score, GAIN) && (s.steps = bad_steps(r, c))) {
		lam_candidate in_part = extend(&s, (lam_theory){ 0 });
		best = explains(r, c, in_part.score, GAIN) ? in_part : best;
		s.steps = LAM_ALL_STEPS;
	}
	if (s.fails && best.theory.count && !explains(r, c, best.score, GAIN)) {
		lam_candidate both = extend(&s, best.theory);
		if (GAIN * both.score.rms < best.score.rms)
			best = both;
	}
	bool found = explains(r, c, best.score, GAIN);
	if (found)
		adopt(r, c, best.theory);
	free(s.fitting.errors);
	free(s.candidates);
	return found;
}

/* The node that stands in this span where `node` stands in its own, or NULL. */
static const lam_node *counterpart(const lam_node_span *span, const lam_node *node)
{
	for (size_t i = span->count; i--;) {
		const lam_node *other = span->nodes[i];
		if (other->op == node->op && other->width == node->width &&
		    other->settings->head_size == node->settings->head_size &&
		    strcmp(other->label, node->label) == 0)
			return other;
	}
	return NULL;
}

bool lam_borrow_theory(lam_replay *r, lam_check *c, const lam_check *from)
{
	lam_theory theory = from->theory;
	for (lam_edit *edit = theory.edits; edit < theory.edits + theory.count; edit++) {
		edit->node = counterpart(&c->span, edit->node);
		if (!edit->node)
			return false;
	}
	lam_fitting f = { r, c, r->rows, lam_alloc(r->rows, sizeof(float)) };
	lam_score after = lam_fit_try(&f, theory).score;
	free(f.errors);
	/* Having shown itself elsewhere it need not gain as much, but must do as well. */
	double there = lam_check_score(r, from, from->residues, r->rows).rms;
	if (!explains(r, c, after, 1.3) || after.rms > 4 * there + LAM_STRAIN_QUIET)
		return false;
	adopt(r, c, theory);
	return true;
}

const char *lam_edit_text(const lam_edit *edit, lam_arena *arena)
{
	const char *text = edit->text, *mark;
	for (int i = 0; i < 2 && (mark = strstr(text, "{}")); i++)
		text = lam_arena_format(arena, "%.*s%.*g%s", (int)(mark - text), text,
					(i ? edit->own : edit->value) >= 1000 ? 8 : 4,
					i ? edit->own : edit->value, mark + 2);
	static const char *const when[] = { "", ", in the first step only",
					    ", after the first step only" };
	return lam_arena_format(arena, "%s%s", text, when[edit->steps]);
}
