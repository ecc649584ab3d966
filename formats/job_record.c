#include "formats/job_record.h"

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static const char ATTRIBUTE[] = "user.gpuproc_job";

enum { STAMP_CAPACITY = 64, LAST_NANOSECOND = 999999999 };

bool job_list_has(const JobList *list, const char *job)
{
    size_t length = strlen(job);
    for (const char *space = list->text; (space = strchr(space, ' ')); space++)
        if (strcspn(space + 1, " ") == length && memcmp(space + 1, job, length) == 0)
            return true;
    return false;
}

void job_list_add(JobList *list, const char *job)
{
    if (!job || job_list_has(list, job))
        return;
    const char *kept = list->text;
    while (*kept && strlen(kept) + 1 + strlen(job) >= sizeof list->text)
        kept = strchrnul(kept + 1, ' ');
    size_t length = strlen(kept);
    memmove(list->text, kept, length);
    snprintf(list->text + length, sizeof list->text - length, " %s", job);
}

/* A record is this stamp, and then the list. Returns the stamp's length. */
static size_t put_stamp(char stamp[STAMP_CAPACITY], const struct stat *status)
{
    return (size_t)snprintf(stamp, STAMP_CAPACITY, "%jd %jd.%09ld", (intmax_t)status->st_size,
                            (intmax_t)status->st_mtim.tv_sec, status->st_mtim.tv_nsec);
}

RecordState job_record_read(const char *path, JobList *jobs)
{
    jobs->text[0] = '\0';
    char record[STAMP_CAPACITY + sizeof jobs->text] = "";
    /* One that is there but cannot be read vouches for nothing. */
    if (getxattr(path, ATTRIBUTE, record, sizeof record - 1) < 0)
        return errno == ENOTSUP   ? RECORD_UNSUPPORTED
               : errno == ENODATA ? RECORD_ABSENT
                                  : RECORD_PRESENT;
    struct stat status;
    if (stat(path, &status) != 0)
        return RECORD_PRESENT;
    char stamp[STAMP_CAPACITY];
    size_t length = put_stamp(stamp, &status);
    if (strncmp(record, stamp, length) == 0)
        strncat(jobs->text, record + length, sizeof jobs->text - 1);
    return RECORD_PRESENT;
}

void job_record_write(int fd, const JobList *jobs)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return;
    /* Writes within one tick of the kernel's clock get the same time, so move off the tick. */
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT}, status.st_mtim};
    times[1].tv_nsec += times[1].tv_nsec < LAST_NANOSECOND ? 1 : -1;
    if (futimens(fd, times) == 0 && fstat(fd, &status) != 0)
        return;
    char record[STAMP_CAPACITY + sizeof jobs->text];
    size_t length = put_stamp(record, &status);
    length += (size_t)snprintf(record + length, sizeof jobs->text, "%s", jobs->text);
    fsetxattr(fd, ATTRIBUTE, record, length, 0);
}
