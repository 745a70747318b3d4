/* machine.h: how much of the machine this process may use. */
#pragma once

#include <stdint.h>

/* The CPUs in our affinity mask, or fewer under a cgroup's quota. */
int lam_usable_cpus(void);

/* The bytes that could be taken without swapping, or fewer under a cgroup's limit. The page cache
 * counts as free. Where the system does not say, it is UINT64_MAX. */
uint64_t lam_usable_memory(void);

/* A line of /proc/self/status, such as "VmHWM:", in bytes; or 0. */
uint64_t lam_own_memory(const char *key);
