/* Keeps runs and other writers out of each other's way. Where a file system has no locks, all of
 * these succeed. They fail with ERROR_LOCKED, and never wait. */
#ifndef FORMATS_FILES_LOCKS_H
#define FORMATS_FILES_LOCKS_H

#include "core/error.h"

#include <stdint.h>

/* Locks beyond this offset are not those of writers. */
#define LOCKABLE_BYTES (INT64_C(1) << 62)

/* By HDF5's own switch, for files that are meant to be read while they are written. */
bool locks_are_ignored(void);

/* Fails if a writer has locked the open file; else keeps such writers out until it is closed. */
bool lock_against_writers(int fd, const char *label, Error *error);

/* A run's hold on its output's name. It leaves no file behind, and ends with the process. */
typedef struct {
    int folder_fd, file_fd;
} Claim;

/* Fails if another run has claimed the path, or a writer has locked the file there. Whatever the
 * result, call claim_release. */
bool claim_take(Claim *claim, const char *path, Error *error);

void claim_release(const Claim *claim);

#endif
