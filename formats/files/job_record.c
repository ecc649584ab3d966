#include "formats/files/job_record.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static const char ATTRIBUTE[] = "user.gpuproc_job";

enum { RECORD_CAPACITY = 128, LAST_NANOSECOND = 999999999 };

static void put_record(char record[RECORD_CAPACITY], const struct stat *status, const char *job)
{
    snprintf(record, RECORD_CAPACITY, "%jd %jd.%09ld %s", (intmax_t)status->st_size,
             (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec, job);
}

RecordState job_record_check(const char *path, const char *job)
{
    char found[RECORD_CAPACITY] = "";
    if (getxattr(path, ATTRIBUTE, found, sizeof found - 1) < 0)
        return errno == ENOTSUP ? RECORD_UNSUPPORTED : RECORD_STALE;
    struct stat status;
    if (stat(path, &status) != 0)
        return RECORD_STALE;
    char wanted[RECORD_CAPACITY];
    put_record(wanted, &status, job);
    return strcmp(found, wanted) == 0 ? RECORD_CURRENT : RECORD_STALE;
}

void job_record_write(int fd, const char *job)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    /* Writes within one tick of the kernel's clock get the same time, so move off the tick. */
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, status.st_mtim};
    times[1].tv_nsec += times[1].tv_nsec < LAST_NANOSECOND ? 1 : -1;
    if (futimens(fd, times) == 0 && fstat(fd, &status) != 0)
        return;
    char record[RECORD_CAPACITY];
    put_record(record, &status, job);
    fsetxattr(fd, ATTRIBUTE, record, strlen(record), 0);
}
