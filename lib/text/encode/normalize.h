/* normalize.h: Unicode's composed forms, in time that stays near linear. */
#pragma once

#include "base/buffer.h"

/* Adds the text to `out` in NFC, or in NFKC if `compatible`. Bytes that are not UTF-8 stay. */
void lam_normalize(lam_str text, bool compatible, lam_buffer *out);
