/* gemma.h: the readers of Gemma's settings, which are in gemma_settings.c. */
#pragma once

#include "model/config.h"

void lam_gemma3_read(lam_config *c, lam_settings *s);
void lam_gemma4_read(lam_config *c, lam_settings *s);
