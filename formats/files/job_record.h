/* For formats that cannot name their job: an extended attribute that says which job made a file,
 * and what its size and time then were, so that a later write by any other program shows. */
#ifndef FORMATS_FILES_JOB_RECORD_H
#define FORMATS_FILES_JOB_RECORD_H

typedef enum {
    RECORD_UNSUPPORTED, /* the file system has no extended attributes */
    RECORD_STALE,       /* there is none, it names another job, or the file was written since */
    RECORD_CURRENT,
} RecordState;

RecordState job_record_check(const char *path, const char *job);

/* Call it after the file's last write. A failure is ignored, since it only makes --update repeat
 * the job. */
void job_record_write(int fd, const char *job);

#endif
