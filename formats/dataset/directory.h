/* The names of a format that keeps all its arrays in one list. Slashes in them make groups. */
#ifndef FORMATS_DATASET_DIRECTORY_H
#define FORMATS_DATASET_DIRECTORY_H

#include "formats/dataset/dataset.h"

/* These keep a directory within the fixed overhead of memory. */
enum { DIRECTORY_MOST_ARRAYS = 1 << 16, DIRECTORY_MOST_BYTES = 8 << 20 };

/* Arrays are numbered as they are added. All zeros is empty. */
typedef struct {
    StringList paths;
    int64_t bytes; /* of those */
    int *sorted;   /* their numbers, in the order of the paths */
} Directory;

/* Fails with ERROR_DATA beyond the limits. An empty name becomes "_". */
bool directory_add(Directory *directory, const char *name, const char *label, Error *error);

/* After the last one. Fails with ERROR_DATA if two have the same path. */
bool directory_finish(Directory *directory, const char *label, Error *error);

/* For DatasetFormat.find: creates a variable of `bytes` if the path is there. Sets `number` to the
 * array's, for the caller to describe it, or to -1 for a group or for nothing. */
bool directory_find(const Directory *directory, Dataset *dataset, const char *path, size_t bytes,
                    Variable **found, int *number, Error *error);

/* For DatasetFormat.list. */
bool directory_list(const Directory *directory, const Variable *group, Contents *contents,
                    Error *error);

void directory_free(Directory *directory);

#endif
