/* An extended attribute that says which jobs made a file, and what its size and time then were, so
 * that a later write by any other program shows. */
#ifndef FORMATS_JOB_RECORD_H
#define FORMATS_JOB_RECORD_H

#include <stdbool.h>

/* Identities of jobs, each after a space. With the rest of a record, it fits in ext4's 4 KiB. */
typedef struct {
    char text[3600];
} JobList;

/* For a format that names its own jobs: stands for whichever the file names. */
#define JOBS_WITHIN "*"

/* Drops the oldest jobs if the list is full. Does nothing if `job` is NULL or listed already. */
void job_list_add(JobList *list, const char *job);

bool job_list_has(const JobList *list, const char *job);

typedef enum {
    RECORD_UNSUPPORTED, /* the file system has no extended attributes */
    RECORD_ABSENT,
    RECORD_PRESENT,
} RecordState;

/* Sets `jobs` to those whose results are known to be in the file still: none unless there is a
 * record, and the file has not been written since. */
RecordState job_record_read(const char *path, JobList *jobs);

/* Call it after the file's last write. A failure is ignored, since it only makes --update repeat
 * the jobs. */
void job_record_write(int fd, const JobList *jobs);

#endif
