/* findings.h: from checks to the report. */
#pragma once

#include "compare/replay/check.h"

/* A finding with the same label and detail only gains a layer; then this returns NULL. */
lam_finding *lam_add_finding(lam_replay *r, int layer, lam_finding finding);

/* Adds each check's cell and findings, and sorts both. */
void lam_report_checks(lam_replay *r, lam_check *checks, size_t count);

/* The cause of a failed check that no theory explains, if it leaves a signature. Sets the finding's
 * cause and detail, and perhaps its label and the error that is left. */
void lam_read_signature(lam_replay *r, const lam_check *check, const lam_check *all, size_t count,
			lam_finding *finding);

/* Notes what the engine does differently, and what the dump could not show. */
void lam_note_coverage(lam_replay *r, const lam_check *checks, size_t count);
