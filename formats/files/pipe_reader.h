/* Reads pipes that may share one writer, such as tee. That writer stalls on whichever is full, so a
 * reader that is kept waiting moves what the others hold into temporary files. */
#ifndef FORMATS_FILES_PIPE_READER_H
#define FORMATS_FILES_PIPE_READER_H

#include "core/error.h"

#include <stdint.h>

typedef struct PipeReader PipeReader;

/* Borrows `fd`, which may be any file that is read in order, and `label`. */
PipeReader *pipe_reader_open(int fd, const char *label, Error *error);

/* Reads at least a byte; returns how many, 0 at the end, or -1. */
int64_t pipe_reader_read(PipeReader *reader, void *data, int64_t bytes, Error *error);

/* Makes a read that is waiting fail soon. Any thread may call it. */
void pipe_reader_cancel(PipeReader *reader);

/* Accepts NULL. */
void pipe_reader_close(PipeReader *reader);

#endif
