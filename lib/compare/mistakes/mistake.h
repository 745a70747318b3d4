/* mistake.h: how a known mistake is written down. It belongs to a kind of op, never to a model. */
#pragma once

#include "compare/replay/check.h"

/* How the value that was best among those proposed is then improved. */
typedef enum { LAM_FIXED, LAM_WHOLE, LAM_LINEAR, LAM_GEOMETRIC } lam_fit;

/* What a mistake's `propose` sees. */
typedef struct {
	lam_replay *replay;
	const lam_check *check;
	const lam_node *node;
	const float *got, *want; /* set only if the node is the checkpoint itself */
	size_t first_bad;	 /* a row */
	struct lam_search *search;
} lam_case;

struct lam_mistake {
	const char *cause;
	const lam_op *op; /* or NULL for any */
	/* Calls lam_propose for each value worth trying. Without it, `text` is tried as it is. */
	void (*propose)(const lam_case *c);
	void (*before)(lam_run *run, const lam_edit *edit);
	void (*after)(lam_run *run, const lam_edit *edit);
	const char *text;
	lam_fit fit;
	bool shared; /* an engine that makes it once makes it in every op of the kind */
	bool gross;  /* it could fit noise, so it is tried only on what exceeds that */
};

/* Sets the edit's mistake and node; and its text, unless it has one. */
void lam_propose(const lam_case *c, lam_edit edit);

/* Each ends with an empty row. Of two that explain an error equally well, the earlier is named. */
extern const lam_mistake lam_rope_mistakes[], lam_position_mistakes[], lam_attention_mistakes[],
	lam_norm_mistakes[], lam_ffn_mistakes[], lam_layout_mistakes[], lam_weight_mistakes[];

static inline float *lam_case_table(const lam_case *c, size_t count)
{
	return lam_arena_alloc(&c->replay->arena, count, sizeof(float));
}

static inline bool lam_case_judges(const lam_case *c, size_t row)
{
	return c->check->states[row] == LAM_ROW_SOUND;
}

/* Two `before`s that several kinds of op share. */
static inline void lam_leave_op_out(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	run->node.op = &lam_op_copy;
}

static inline void lam_leave_bias_out(lam_run *run, const lam_edit *edit)
{
	(void)edit;
	run->weights[1].vector = NULL;
}

/* The whole number of positions by which one row of RoPE's result is turned from another. */
long lam_rope_offset(const lam_node *node, const float *want, const float *got);

/* Sets the check's theory, if one brings its strain down to the noise. */
bool lam_search_mistakes(lam_replay *r, lam_check *check);

/* The same, with only the theory of another layer's check. */
bool lam_borrow_theory(lam_replay *r, lam_check *check, const lam_check *from);

const char *lam_edit_text(const lam_edit *edit, lam_arena *arena);
