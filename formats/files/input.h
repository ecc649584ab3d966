/* An input file or pipe as a stream of bytes, gunzipped on request. */
#ifndef FORMATS_FILES_INPUT_H
#define FORMATS_FILES_INPUT_H

#include "core/error.h"

#include <stdint.h>

enum { INPUT_MAX_PEEK = 1024 };

typedef struct Input Input;

/* Opens `path`, or standard input for "-", without waiting for a FIFO's writer. Messages name the
 * input by `label`, which is borrowed. Fails with ERROR_LOCKED if a writer has locked the file. */
Input *input_open(const char *path, const char *label, Error *error);

/* Returns it, to be closed once more. Sharers must not move its position. */
Input *input_share(Input *input);

/* Whether reading one would take bytes from the other. */
bool inputs_are_one_stream(const Input *a, const Input *b);

/* From here on, reads yield the gunzipped bytes. Call it before the first input_read. */
bool input_gunzip(Input *input, Error *error);

bool input_is_gunzipped(const Input *input);

/* Returns the bytes read, which are fewer than `bytes` only at the end, or -1. */
int64_t input_read(Input *input, void *data, int64_t bytes, Error *error);

/* Like input_read for up to INPUT_MAX_PEEK bytes, but leaves them to be read again. */
int64_t input_peek(Input *input, void *data, int64_t bytes, Error *error);

/* The same, but it takes no more from a pipe than has arrived. */
int64_t input_peek_ready(Input *input, void *data, int64_t bytes, Error *error);

/* Reads and drops up to `bytes`; returns how many, or -1. */
int64_t input_skip(Input *input, int64_t bytes, Error *error);

/* Where the unread bytes lie, if they can be read in any order. */
typedef struct {
    int fd; /* owned by the Input; -1 for a section */
    int64_t offset;
    int64_t length;
} Extent;

/* False for pipes and gunzipped input. */
bool input_extent(const Input *input, Extent *extent);

/* Reads just so many bytes of an input that has an extent. Threads may call it at once. */
bool input_read_at(const Input *input, void *data, int64_t bytes, int64_t offset, Error *error);

/* Sets ERROR_IO from errno, for a failed read. Returns false. */
bool input_fail_reading(const Input *input, Error *error);

/* Fails with ERROR_DATA if the input is a file that was written to since it was opened. */
bool input_check_unchanged(const Input *input, Error *error);

/* After the last read: verifies any checksum, and does input_check_unchanged. */
bool input_finish(Input *input, Error *error);

/* Makes a read that waits on a pipe fail soon. Any thread may call it. */
void input_cancel(Input *input);

/* Accepts NULL. */
void input_close(Input *input);

#endif
