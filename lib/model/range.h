/* range.h: which layers a stage runs. */
#pragma once

#include "model/model.h"

/* Reads "A:B", half open, where either may be left out; or "I/N", the Ith of N equal shares. */
bool lam_range_parse(const lam_model *model, const char *text, int *first, int *end, lam_err *err);
