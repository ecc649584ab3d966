/* The hidden names that staged files have where they cannot be nameless, as on NFS, and that staged
 * folders always have. A name tells the target, the machine and the process, and its file is locked
 * while that process lives. */
#ifndef FORMATS_FILES_HIDDEN_FILES_H
#define FORMATS_FILES_HIDDEN_FILES_H

#include <limits.h>
#include <stdbool.h>

/* This process's hidden path beside `target`. False, with errno set, if it is too long. */
bool hidden_path(char path[PATH_MAX], const char *target);

/* Marks a staged file as in use until it is closed. */
void hidden_file_lock(int fd);

/* Deletes the hidden files beside `target` that killed runs have left. Returns whether a live run,
 * perhaps on another machine, has one for the same target. */
bool hidden_files_sweep(const char *target);

#endif
