#include "base/machine.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/str.h"

#define CGROUP_ROOT "/sys/fs/cgroup"

static bool first_line(const char *folder, const char *file, char *line, int size)
{
	char *path = lam_format("%s/%s", folder, file);
	FILE *in = fopen(path, "re");
	bool found = in && fgets(line, size, in);
	if (in)
		fclose(in);
	free(path);
	return found;
}

/* A line of /proc/self/cgroup reads "ID:CONTROLLER,CONTROLLER:PATH". */
static char *own_cgroup(const char *controller)
{
	char line[PATH_MAX], *folder = NULL;
	FILE *in = fopen("/proc/self/cgroup", "re");
	while (in && !folder && fgets(line, sizeof line, in)) {
		char *path = line;
		strsep(&path, ":");
		char *names = strsep(&path, ":");
		for (char *name; path && !folder && (name = strsep(&names, ","));)
			if (strcmp(name, controller) == 0)
				folder = lam_format(CGROUP_ROOT "/%s%s", name, strsep(&path, "\n"));
	}
	if (in)
		fclose(in);
	return folder;
}

void lam_cgroup_visit(const char *controller, const char *file,
		      void (*visit)(const char *folder, const char *line, void *context),
		      void *context)
{
	char line[128], *folder = own_cgroup(controller);
	for (; folder && strlen(folder) >= strlen(CGROUP_ROOT); *strrchr(folder, '/') = 0)
		if (first_line(folder, file, line, sizeof line))
			visit(folder, line, context);
	free(folder);
}

/* Version 2 gives "QUOTA PERIOD" or "max PERIOD"; version 1 keeps the period in its own file. */
static void apply_quota(const char *folder, const char *line, void *context)
{
	double *cpus = context;
	char *rest, other[32];
	double quota = strtod(line, &rest), period = strtod(rest, NULL);
	if (period <= 0 && first_line(folder, "cpu.cfs_period_us", other, sizeof other))
		period = strtod(other, NULL);
	if (quota > 0 && period > 0)
		*cpus = fmin(*cpus, ceil(quota / period));
}

int lam_usable_cpus(void)
{
	cpu_set_t set;
	double cpus = sched_getaffinity(0, sizeof set, &set) == 0
			      ? CPU_COUNT(&set)
			      : (double)sysconf(_SC_NPROCESSORS_ONLN);
	lam_cgroup_visit("", "cpu.max", apply_quota, &cpus);
	lam_cgroup_visit("cpu", "cpu.cfs_quota_us", apply_quota, &cpus);
	return (int)fmax(cpus, 1);
}
