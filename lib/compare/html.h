/* html.h: the parts of lam_report_html's page. */
#pragma once

#include "compare/report.h"

/* Prints a stranger's text so that it stays text, in an attribute too. */
void lam_html_text(FILE *out, const char *text);

/* These take a report that has cells. */
void lam_html_heat_map(const lam_report *report, FILE *out);
void lam_html_depth_plot(const lam_report *report, FILE *out);
