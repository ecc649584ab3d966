#include "core/machine.h"

#include "core/sizes.h"

#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

/* Reads up to two numbers from a control file. Those that are absent or "max" become 0. */
static void read_control(const char *folder, const char *name, int64_t numbers[2])
{
    char path[2 * PATH_MAX];
    char line[64] = "";
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    char *rest;
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t memory_limit(const char *folder)
{
    /* Past memory.high a process is not killed, but nearly stopped. */
    static const char *const NAMES[] = {"memory.max", "memory.high", "memory.limit_in_bytes"};
    int64_t lowest = INT64_MAX;
    for (int i = 0; i < COUNT_OF(NAMES); i++) {
        int64_t limit[2];
        read_control(folder, NAMES[i], limit);
        lowest = limit[0] > 0 ? min64(lowest, limit[0]) : lowest;
    }
    return lowest;
}

static int64_t processor_limit(const char *folder)
{
    int64_t quota[2];
    read_control(folder, "cpu.max", quota);
    if (quota[0] <= 0) {
        int64_t period[2];
        read_control(folder, "cpu.cfs_quota_us", quota);
        read_control(folder, "cpu.cfs_period_us", period);
        quota[1] = period[0];
    }
    return quota[0] > 0 && quota[1] > 0 ? divide_up(quota[0], quota[1]) : INT64_MAX;
}

/* The lowest limit on this process's cgroups (version 1 or 2) and their ancestors. */
static int64_t cgroup_limit(const char *controller, int64_t (*limit_of)(const char *folder))
{
    static const char ROOT[] = "/sys/fs/cgroup";
    int64_t limit = INT64_MAX;
    FILE *groups = fopen("/proc/self/cgroup", "re");
    if (!groups)
        return limit;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, groups)) {
        char *rest = line;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest || (*controllers && !strstr(controllers, controller)))
            continue;
        char folder[PATH_MAX + 64];
        snprintf(folder, sizeof folder, "%s/%s%s", ROOT, controllers, strsep(&rest, "\n"));
        for (; strlen(folder) >= strlen(ROOT); *strrchr(folder, '/') = '\0')
            limit = min64(limit, limit_of(folder));
    }
    fclose(groups);
    return limit;
}

int machine_threads(void)
{
    cpu_set_t allowed;
    int64_t count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)clamp64(count, 1, cgroup_limit("cpu", processor_limit));
}

static int64_t resource_limit(unsigned resource)
{
    struct rlimit limit;
    bool limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur < INT64_MAX;
    return limited ? (int64_t)limit.rlim_cur : INT64_MAX;
}

int64_t machine_memory(void)
{
    return min64(min64(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
                       cgroup_limit("memory", memory_limit)),
                 min64(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)));
}

void machine_release_freed(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

void machine_allow_more_files(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

int64_t machine_peak_memory(void)
{
    /* getrusage would include what the parent had before exec. */
    static const char KEY[] = "VmHWM:";
    int64_t kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "re");
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, KEY, strlen(KEY)) == 0)
            kibibytes = strtoll(line + strlen(KEY), NULL, 10);
    if (status)
        fclose(status);
    return kibibytes * KIB;
}

void *machine_buffer(int64_t bytes)
{
    /* Huge pages spare most of the page faults of a first use. */
    int64_t alignment = bytes >= 2 * HUGE_PAGE ? HUGE_PAGE : 64;
    size_t length = (size_t)round_up(max64(bytes, 1), alignment);
    void *buffer = aligned_alloc((size_t)alignment, length);
    if (buffer && alignment == HUGE_PAGE)
        machine_prefer_huge_pages(buffer, bytes);
    return buffer;
}

void machine_prefer_huge_pages(void *memory, int64_t bytes)
{
    int64_t skipped = (int64_t)(-(uintptr_t)memory % HUGE_PAGE);
    if (bytes - skipped >= HUGE_PAGE)
        madvise((char *)memory + skipped, (size_t)((bytes - skipped) / HUGE_PAGE * HUGE_PAGE),
                MADV_HUGEPAGE);
}

double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
