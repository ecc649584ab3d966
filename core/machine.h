/* What this process may use of the machine, and its clock. */
#ifndef CORE_MACHINE_H
#define CORE_MACHINE_H

#include <stdint.h>

/* Processors allowed by the affinity mask and the cgroup's quota; at least 1. */
int machine_threads(void);

/* Bytes of physical memory, or the limit of the cgroup or of `ulimit -v` or `-d` if that is lower.
 */
int64_t machine_memory(void);

/* Raises the limit on open files as far as is allowed; cron and systemd set it low. */
void machine_allow_more_files(void);

/* Gives back to the system what was freed but is still kept for the thread that had it. */
void machine_release_freed(void);

/* The most bytes that this process has had resident, libraries and drivers included; or 0. */
int64_t machine_peak_memory(void);

/* Memory for bulk data, aligned for vectors and not cleared. NULL if there is none; else free it.
 */
void *machine_buffer(int64_t bytes);

/* Only for those that lie wholly within it, so that no more can become resident. */
void machine_prefer_huge_pages(void *memory, int64_t bytes);

/* Seconds on a monotonic clock. */
double clock_seconds(void);

#endif
