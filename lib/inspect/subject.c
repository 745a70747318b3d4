#include "inspect/inspect.h"

bool lam_subject_open(lam_subject *s, const char *path, lam_err *err)
{
	*s = (lam_subject){ 0 };
	s->source = lam_source_survey(path, &s->damage, err);
	/* A GGUF without tensors is a vocabulary; a folder without them is a mistake. */
	if (!s->source || (!s->source->gguf && !lam_source_need_tensors(s->source, err)))
		return false;
	s->model = lam_model_describe(s->source, &s->undescribed);
	return true;
}

void lam_subject_close(lam_subject *s)
{
	if (s->model)
		lam_model_close(s->model);
	else
		lam_source_close(s->source);
	lam_lines_free(&s->damage);
}

bool lam_subject_intact(const lam_subject *s, lam_err *err)
{
	return !s->damage.count || lam_fail(err, "%s", s->damage.items[0]);
}

const char *lam_subject_cause(const lam_subject *s, const lam_err *err)
{
	size_t length = strlen(s->source->path);
	bool named = lam_starts_with(err->text, s->source->path) &&
		     lam_starts_with(err->text + length, ": ");
	return err->text + (named ? length + 2 : 0);
}
