/* Whole folders. */
#ifndef FORMATS_FILES_FOLDERS_H
#define FORMATS_FILES_FOLDERS_H

#include "core/error.h"
#include "core/string_list.h"

#include <stdint.h>

/* Adds the names in it, sorted by their bytes, without "." and "..". */
bool folder_list(const char *path, StringList *names, Error *error);

/* Makes the folders above `path` that are missing, beyond its first `known` bytes. Sets errno if it
 * fails, as does the next. */
bool folder_make_parents(const char *path, size_t known);

/* Writes into a file at that place, creating it and those folders if need be. */
bool folder_write_file(const char *path, size_t known, const void *data, int64_t bytes,
                       int64_t offset);

/* Gives the folder `to` all in `from` that it lacks, as hard links or else as copies. `left_out`
 * has paths that start at `from` with a slash. Messages name `label`. */
bool folder_link_contents(const char *from, const char *to, const StringList *left_out,
                          const char *label, Error *error);

#endif
