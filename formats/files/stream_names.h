/* What outputs' paths lead to. Streams are written as a job goes, since they cannot be staged. */
#ifndef FORMATS_FILES_STREAM_NAMES_H
#define FORMATS_FILES_STREAM_NAMES_H

#include <stdbool.h>

/* The descriptor of this process that `path` stands for, perhaps through links, or -1. Reopening
 * one would lose its offset. */
int output_descriptor(const char *path);

/* Whether `path` is "-" or names a pipe, a device or such a descriptor. */
bool output_is_stream(const char *path);

/* Whether writing to both would lose one's data, however they are spelt and whether or not they
 * exist. Hard links are replaced apart, and a device such as /dev/null takes any number. */
bool outputs_are_one_file(const char *a, const char *b);

#endif
