/* drafts.c: the drafter against simulated models, whose passes cost what a formula says. */
#include "text/drafts.h"

#include "base/mem.h"
#include "check.h"

enum { PROMPT = 400, ANSWER = 300, TEXTS = 20 };

typedef struct {
	double any, each;
} prices;

static uint64_t state = 1;

static uint32_t below(uint32_t n)
{
	state = state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(state >> 33) % n;
}

/* A few words are very common, as in a language, and nothing can be foreseen. */
static void write_babble(int32_t *text)
{
	for (int i = 0; i < PROMPT + ANSWER; i++)
		text[i] = (int32_t)below(2u << below(12));
}

/* Phrases of five tokens recur, but what follows each is new. */
static void write_teasing(int32_t *text)
{
	for (int i = 0, phrase = 0; i < PROMPT + ANSWER; i++) {
		phrase = i % 12 ? phrase : (int)below(30);
		text[i] = i % 12 < 5 ? 5 * phrase + i % 12 : 1000 + (int32_t)below(30000);
	}
}

/* The answer copies the prompt, with a word changed, added or dropped about every 20. */
static void write_edit(int32_t *text)
{
	write_babble(text);
	for (int i = PROMPT, from = 0; i < PROMPT + ANSWER; i++)
		if (below(20))
			text[i] = text[from++];
		else
			from += (int)below(3);
}

/* The answer's time, in plain passes. Each timing that the drafter sees is up to a tenth off. */
static double time_answer(const int32_t *want, prices p)
{
	int32_t text[PROMPT + ANSWER + LAM_MAX_DRAFTS];
	lam_drafter *drafter = lam_drafter_open();
	lam_pass_cost cost = lam_usual_pass_cost;
	size_t count = 0;
	for (; count < PROMPT; count++)
		text[count] = want[count];
	lam_drafter_read(drafter, text, count, 0);

	double total = 0;
	while (count < PROMPT + ANSWER) {
		size_t room = PROMPT + ANSWER - count - 1;
		size_t drafts = lam_drafter_guess(drafter, &cost, text, count, room);
		CHECK(drafts <= room);
		double seconds = drafts ? 1 + p.any + p.each * (double)drafts : 1;
		lam_pass_cost_learn(&cost, drafts, seconds * (0.9 + below(200) / 1000.0));
		total += seconds;
		for (size_t end = count + drafts, right = 1; right;) {
			right = count < end && text[count] == want[count];
			text[count] = want[count];
			lam_drafter_learn(drafter, text, ++count);
		}
	}
	lam_drafter_close(drafter);
	return total;
}

static double speedup(void (*write)(int32_t *), prices p)
{
	int32_t text[PROMPT + ANSWER];
	double total = 0;
	for (int i = 0; i < TEXTS; i++) {
		write(text);
		total += time_answer(text, p);
	}
	printf("%.2f + %.2f a draft: %.3f\n", p.any, p.each, TEXTS * ANSWER / total);
	return TEXTS * ANSWER / total;
}

int main(void)
{
	/* Bound by memory; with a step at the first draft; experts; and bound by arithmetic. */
	const prices models[] = { { 0, 0.05 }, { 0.7, 0.06 }, { 0.1, 0.4 }, { 0, 1 } };
	for (size_t i = 0; i < LAM_COUNT(models); i++) {
		CHECK(speedup(write_babble, models[i]) > 0.98);
		CHECK(speedup(write_teasing, models[i]) > 0.98);
		CHECK(speedup(write_edit, models[i]) > (models[i].each < 0.1 ? 2 : 0.98));
	}
}
