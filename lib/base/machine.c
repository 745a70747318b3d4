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

/* Calls `visit` with the first line of `file` in this process's cgroup and in each one above it,
 * wherever that file exists. `controller` names a version 1 hierarchy; "" is version 2. */
static void visit_cgroups(const char *controller, const char *file,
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
	visit_cgroups("", "cpu.max", apply_quota, &cpus);
	visit_cgroups("cpu", "cpu.cfs_quota_us", apply_quota, &cpus);
	return (int)fmax(cpus, 1);
}

/* The number that follows `key` at the start of a line, or 0. */
static uint64_t field(const char *folder, const char *file, const char *key)
{
	char line[256], *path = lam_format("%s/%s", folder, file);
	uint64_t value = 0;
	FILE *in = fopen(path, "re");
	while (in && !value && fgets(line, sizeof line, in))
		if (lam_starts_with(line, key))
			value = strtoull(line + strlen(key), NULL, 10);
	if (in)
		fclose(in);
	free(path);
	return value;
}

/* No limit reads "max" in version 2, and as nearly 2^63 in version 1. */
static void apply_limit(const char *folder, const char *line, void *context)
{
	static const char *const unevictable[] = { "anon ", "shmem ", "total_rss ",
						   "total_shmem " };
	uint64_t *bytes = context, limit = strtoull(line, NULL, 10), used[LAM_COUNT(unevictable)];
	if (limit == 0 || limit >> 60)
		return;
	for (size_t i = 0; i < LAM_COUNT(unevictable); i++)
		used[i] = field(folder, "memory.stat", unevictable[i]);
	limit -= LAM_MIN(limit, LAM_MAX(used[0] + used[1], used[2] + used[3]));
	*bytes = LAM_MIN(*bytes, limit);
}

uint64_t lam_usable_memory(void)
{
	uint64_t bytes = field("/proc", "meminfo", "MemAvailable:") << 10;
	bytes = bytes ? bytes : UINT64_MAX;
	visit_cgroups("", "memory.max", apply_limit, &bytes);
	visit_cgroups("", "memory.high", apply_limit, &bytes);
	visit_cgroups("memory", "memory.limit_in_bytes", apply_limit, &bytes);
	return bytes;
}

uint64_t lam_own_memory(const char *key)
{
	return field("/proc/self", "status", key) << 10;
}
