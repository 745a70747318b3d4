#include "text/drafts.h"

#include "base/mem.h"

enum {
	SLOTS = 1 << 13,    /* of the index from a token to its latest place */
	LONGEST_MATCH = 32, /* a longer one is no better evidence */
	MOST_PLACES = 1024, /* of the last token that are tried, the latest first */
	GRADES = 7,	    /* of matches, by length */
};

/* What is believed at the start: how often a match of each grade goes on. */
static const double usual_trust[GRADES] = { 0.1, 0.2, 0.35, 0.5, 0.6, 0.75, 0.9 };

struct lam_drafter {
	/* Places count from 1, so that 0 ends a chain. */
	size_t latest[SLOTS];
	struct {
		size_t slot, earlier;
	} * places;
	size_t count, capacity;

	size_t source; /* where the next token is expected to be copied from; 0 for nowhere */
	size_t match;  /* how many tokens before it equal the text's last ones */

	double trust[GRADES], evidence[GRADES];
};

lam_drafter *lam_drafter_open(void)
{
	lam_drafter *d = lam_alloc(1, sizeof *d);
	for (int grade = 0; grade < GRADES; grade++) {
		d->trust[grade] = usual_trust[grade];
		d->evidence[grade] = 4;
	}
	return d;
}

void lam_drafter_close(lam_drafter *drafter)
{
	if (drafter)
		free(drafter->places);
	free(drafter);
}

static int grade_of(size_t match)
{
	return match < 4 ? (int)match : match < 6 ? 4 : match < 12 ? 5 : 6;
}

static size_t match_before(const int32_t *text, size_t count, size_t source)
{
	size_t n = 0;
	while (n < LAM_MIN(source, LONGEST_MATCH) && text[source - 1 - n] == text[count - 1 - n])
		n++;
	return n;
}

static size_t distance(size_t a, size_t b)
{
	return a > b ? a - b : b - a;
}

/* Takes the longest match, and of equals the nearest to where the copying has got: after an edit,
 * that is where it goes on. Without any match, it supposes that one token replaced another. */
static void find_source(lam_drafter *d, const int32_t *text, size_t expected)
{
	d->source = expected;
	d->match = match_before(text, d->count, expected);
	size_t place = d->places[d->count - 1].earlier;
	for (int tried = 0; place && tried < MOST_PLACES && d->match < LONGEST_MATCH; tried++) {
		size_t match = match_before(text, d->count, place);
		if (match > d->match ||
		    (match && match == d->match && expected &&
		     distance(place, expected) < distance(d->source, expected))) {
			d->source = place;
			d->match = match;
		}
		place = d->places[place - 1].earlier;
	}
}

static void index_up_to(lam_drafter *d, const int32_t *text, size_t count)
{
	d->places = lam_grow(d->places, &d->capacity, count, sizeof *d->places);
	for (; d->count < count; d->count++) {
		size_t slot = (size_t)text[d->count] % SLOTS;
		d->places[d->count].slot = slot;
		d->places[d->count].earlier = d->latest[slot];
		d->latest[slot] = d->count + 1;
	}
}

void lam_drafter_read(lam_drafter *d, const int32_t *text, size_t count, size_t unchanged)
{
	for (; d->count > unchanged; d->count--)
		d->latest[d->places[d->count - 1].slot] = d->places[d->count - 1].earlier;
	index_up_to(d, text, count);
	d->source = d->match = 0;
}

void lam_drafter_learn(lam_drafter *d, const int32_t *text, size_t count)
{
	if (d->source) {
		int grade = grade_of(d->match);
		bool right = text[d->source] == text[count - 1];
		d->evidence[grade] = LAM_MIN(d->evidence[grade] + 1, 32); /* so it keeps learning */
		d->trust[grade] += (right - d->trust[grade]) / d->evidence[grade];
	}
	index_up_to(d, text, count);
	find_source(d, text, d->source ? d->source + 1 : 0);
}

size_t lam_drafter_guess(const lam_drafter *d, const lam_pass_cost *cost, int32_t *text,
			 size_t count, size_t room)
{
	double all_right = 1, tokens = 1, best_rate = 1.12; /* a margin for what we do not know */
	size_t best = 0;
	for (size_t i = 0; d->source && i < LAM_MIN(room, LAM_MAX_DRAFTS); i++) {
		text[count + i] = text[d->source + i];
		all_right *= d->trust[grade_of(d->match + i)];
		tokens += all_right;
		double rate = tokens / lam_pass_cost_of(cost, i + 1);
		if (rate > best_rate) {
			best_rate = rate;
			best = i + 1;
		}
	}
	return best;
}
