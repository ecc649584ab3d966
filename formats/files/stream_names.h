/* The outputs that are written as a job goes, since they cannot be staged. */
#ifndef FORMATS_FILES_STREAM_NAMES_H
#define FORMATS_FILES_STREAM_NAMES_H

#include <stdbool.h>

/* The descriptor of this process that `path` stands for, perhaps through links, or -1. Reopening
 * one would lose its offset. */
int output_descriptor(const char *path);

/* Whether `path` is "-" or names a pipe, a device or such a descriptor. */
bool output_is_stream(const char *path);

#endif
