#include <math.h>

#include "show/show.h"

enum { BAR = 40 };

/* A bin's height out of `steps`. One that holds anything shows, since outliers matter most. */
static int height_of(const lam_stats *stats, int bin, int steps)
{
	size_t fullest = 1;
	for (int i = 0; i < LAM_BINS; i++)
		fullest = LAM_MAX(fullest, stats->bins[i]);
	return (int)ceil((double)stats->bins[bin] / (double)fullest * steps);
}

void lam_show_histogram(FILE *out, const lam_stats *stats)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	int bins = stats->min < stats->max ? LAM_BINS : stats->min == stats->max;
	for (int bin = 0; bin < bins; bin++) {
		double share = (double)bin / LAM_BINS;
		int height = height_of(stats, bin, 8 * BAR);
		fprintf(out, "%12.5g %12zu%s", stats->min * (1 - share) + stats->max * share,
			stats->bins[bin], height ? " " : "");
		for (int i = 0; i < height / 8; i++)
			fputs("█", out);
		fprintf(out, "%s\n", eighths[height % 8]);
	}
}

void lam_show_sparkline(FILE *out, const lam_stats *stats)
{
	static const char *const levels[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	for (int bin = 0; bin < LAM_BINS; bin++)
		fputs(levels[height_of(stats, bin, 8)], out);
}
