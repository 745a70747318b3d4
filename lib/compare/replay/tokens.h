/* tokens.h: the ids that a dump is replayed from. */
#pragma once

#include "compare/replay/values.h"

/* Sets each row's id: the dump's own, or else the one given for its position. If the dump has ids
 * this fills in their cell; and if they cannot be right, returns why. */
const char *lam_take_ids(lam_replay *r, const int32_t *given, size_t count, lam_cell *cell);

/* Says how an engine's id for each row differs from the right one, or returns NULL. Either may be
 * -1 where it is unknown. */
const char *lam_describe_ids(lam_replay *r, const int32_t *theirs, const int32_t *right,
			     const char *source);
