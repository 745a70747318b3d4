#include "text/generator.h"

#include <unistd.h>

#include "base/progress.h"
#include "formats/stream.h"
#include "text/drafts.h"

static const char input[] = "standard input";

struct lam_generator {
	const lam_source *source;
	const lam_vocab *vocab;
	const lam_generation *how;
	lam_stream_reader *stream;
	lam_sampler *sampler;
	lam_drafter *drafter;
	lam_pass_cost cost;

	int32_t *text; /* the sequence so far, from position `start` on */
	size_t start, count, capacity;
	size_t computed;  /* how much of it the model has taken in */
	size_t unchanged; /* and how much is still as the drafter saw it */
	size_t fed_end;	  /* the position after the step that was last fed; 0 before the first */
	double fed_at;
};

lam_generator *lam_generator_open(const lam_source *source, const lam_vocab *vocab,
				  const lam_generation *how, lam_err *err)
{
	const lam_kernels *kernels = lam_kernels_pick(err);
	if (!kernels)
		return NULL;
	lam_generator *g = lam_alloc(1, sizeof *g);
	*g = (lam_generator){ source,
			      vocab,
			      how,
			      lam_stream_reader_open(STDIN_FILENO, input),
			      lam_sampler_open(&how->sampling, kernels),
			      lam_drafter_open(),
			      lam_usual_pass_cost };
	for (int32_t id = 0; how->ignores_end && (size_t)id < lam_vocab_size(vocab); id++)
		if (lam_vocab_ends_text(vocab, id))
			lam_sampler_ban(g->sampler, id);
	return g;
}

void lam_generator_close(lam_generator *generator)
{
	if (!generator)
		return;
	lam_stream_reader_close(generator->stream);
	lam_sampler_close(generator->sampler);
	lam_drafter_close(generator->drafter);
	free(generator->text);
	free(generator);
}

/* `at` is an index into the text. */
static bool feed(lam_generator *g, size_t at, lam_ids_line line, lam_err *err)
{
	line.position = g->start + at;
	line.rewinds = line.position != g->fed_end;
	g->fed_end = line.position + line.count;
	g->fed_at = lam_seconds();
	return lam_ids_write(g->how->feed, "--feed", &line, err);
}

bool lam_generator_ask(lam_generator *g, const lam_ids_line *prompt, lam_err *err)
{
	if (prompt->rewinds || prompt->drafts)
		return lam_fail(err, "--prompts: a line is a whole prompt, with no @ or ?");
	size_t shared = 0, most = LAM_MIN(g->computed, prompt->count - 1);
	while (shared < most && g->text[shared] == prompt->ids[shared])
		shared++;
	*g->how->interrupted = false;
	lam_ids_line rest = { .ids = prompt->ids + shared, .count = prompt->count - shared };
	return feed(g, shared, rest, err);
}

/* Logits may be padded past the vocabulary, so only both differences together prove a mistake. */
static bool is_another_model(const lam_generator *g, const lam_frame *frame)
{
	return frame->model && frame->width != lam_vocab_size(g->vocab) &&
	       frame->model != lam_source_id(g->source);
}

static bool take_tokens(lam_generator *g, const lam_frame *frame, lam_err *err)
{
	if (!lam_frame_need_logits(frame, input, err))
		return false;
	if (!g->count && is_another_model(g, frame))
		return lam_fail(err, "%s: the logits come from another model than %s", input,
				g->source->path);
	if (frame->position < g->start || frame->position > g->start + g->count)
		g->start = frame->position; /* we were not shown what came before */
	size_t at = frame->position - g->start;
	g->count = at + frame->token_count;
	g->unchanged = LAM_MIN(g->unchanged, at);
	lam_sampler_rewind(g->sampler, at);
	g->text = lam_grow(g->text, &g->capacity, g->count + 1 + LAM_MAX_DRAFTS, sizeof *g->text);
	memcpy(g->text + at, frame->tokens, frame->token_count * sizeof *g->text);
	return true;
}

/* Reads up to the frame that ends a line of ids, or gives NULL at the end mark. */
static bool read_step(lam_generator *g, const lam_frame **frame, lam_err *err)
{
	do
		if (!lam_stream_read(g->stream, frame, err) ||
		    (*frame && !take_tokens(g, *frame, err)))
			return false;
	while (*frame && (*frame)->continues);
	if (g->fed_end && (!*frame || g->start + g->count != g->fed_end))
		return lam_fail(err, "%s: no logits came for the step that was fed", input);
	if (*frame && (*frame)->rows <= (*frame)->drafts)
		return lam_fail(err, "%s: position %zu: too few rows of logits", input,
				(*frame)->position);
	return true;
}

static lam_stop why_stop(const lam_generator *g, const lam_answer *answer, size_t tokens,
			 size_t context)
{
	if (answer->stopped)
		return LAM_STOP_TEXT;
	if (tokens == (size_t)g->how->limit)
		return LAM_STOP_LENGTH;
	if (g->how->feed >= 0 && g->start + g->count > context)
		return LAM_STOP_CONTEXT;
	return *g->how->interrupted ? LAM_STOP_INTERRUPT : LAM_GOES_ON;
}

/* Draws from the row before the drafts, and from each draft's row while the drafts hold. */
static bool draw_step(lam_generator *g, const lam_frame *frame, lam_answer *answer, lam_outcome *o,
		      lam_err *err)
{
	size_t end = g->count, width = LAM_MIN(frame->width, lam_vocab_size(g->vocab));
	g->count -= frame->drafts;
	if (!o->passes || g->how->feed < 0) /* the tokens are not of our drawing */
		lam_drafter_read(g->drafter, g->text, g->count, g->unchanged);
	g->unchanged = g->count;
	for (bool right = true; right && !o->stop; o->accepted += right) {
		const float *row =
			frame->data + (frame->rows - 1 - (end - g->count)) * frame->width;
		lam_draw draw = { row, width, g->start + g->count, g->text, g->count };
		int32_t id;
		if (!lam_sample(g->sampler, &draw, &id, err))
			return lam_fail_within(err, "%s", input);
		right = g->count < end && g->text[g->count] == id;
		g->computed = g->count;
		g->text[g->count++] = id;
		lam_drafter_learn(g->drafter, g->text, g->count);
		if (g->how->feed >= 0 && lam_vocab_ends_text(g->vocab, id)) {
			o->stop = LAM_STOP_END;
		} else {
			lam_answer_add(answer, id);
			o->stop = why_stop(g, answer, ++o->tokens, frame->context);
		}
	}
	return true;
}

static bool feed_token(lam_generator *g, size_t context, const lam_outcome *o, lam_err *err)
{
	size_t room =
		LAM_MIN(context - (g->start + g->count), (size_t)g->how->limit - o->tokens - 1);
	size_t drafts = lam_drafter_guess(g->drafter, &g->cost, g->text, g->count,
					  g->how->never_drafts ? 0 : room);
	size_t at = g->count - 1;
	return feed(g, at,
		    (lam_ids_line){ .ids = g->text + at, .count = 1 + drafts, .drafts = drafts },
		    err);
}

bool lam_generator_answer(lam_generator *g, lam_answer *answer, lam_outcome *o, lam_err *err)
{
	double began = lam_seconds();
	for (*o = (lam_outcome){ 0 }; !o->stop; o->passes++) {
		const lam_frame *frame;
		if (!read_step(g, &frame, err))
			return false;
		if (!frame) {
			o->stop = LAM_STOP_END;
			break;
		}
		if (o->passes) {
			lam_pass_cost_learn(&g->cost, frame->drafts, lam_seconds() - g->fed_at);
		} else {
			o->prompt_tokens = g->start + g->count - frame->drafts;
			o->first_seconds = lam_seconds() - began;
		}
		o->drafted += frame->drafts;
		o->stop = g->how->limit ? LAM_GOES_ON : LAM_STOP_LENGTH;
		if (!draw_step(g, frame, answer, o, err))
			return false;
		/* The model is the first to hear, since everything waits for it. */
		if (!o->stop && g->how->feed >= 0 && !feed_token(g, frame->context, o, err))
			return false;
		if (!o->stop && !lam_answer_print(answer, false, err))
			return false;
	}
	o->later_seconds = lam_seconds() - began - o->first_seconds;
	return lam_answer_print(answer, true, err);
}

bool lam_generator_drain(lam_generator *generator, lam_err *err)
{
	const lam_frame *frame;
	do
		if (!lam_stream_read(generator->stream, &frame, err))
			return false;
	while (frame);
	return true;
}
