/* The files that a shell-style pattern matches. */
#ifndef FORMATS_FILES_PATTERN_H
#define FORMATS_FILES_PATTERN_H

#include "core/error.h"
#include "core/string_list.h"
#include "core/text.h"

/* Stands for the number of a shard in the name of an output. */
#define SHARD_MARK "{shard}"

/* Also true if that cannot be told, which listing then explains. */
bool pattern_matches_any(const char *pattern);

/* Into natural order, 2 before 10. */
void pattern_sort(StringList *names);

/* Adds `names` with the number in place of each SHARD_MARK. */
void pattern_fill_marks(Text *out, const char *names, int shard);

/* A file for a pattern to pass over, or with SHARD_MARK in its path, the parts that lie there. */
typedef struct Exclusion {
    const char *path; /* or NULL */
    bool was_matched;
    struct Exclusion *next; /* or NULL */
} Exclusion;

/* Adds their paths in natural order, 2 before 10. `exclusion` may be NULL. Fails if a folder on the
 * way cannot be read. */
bool pattern_list(const char *pattern, Exclusion *exclusion, StringList *paths, Error *error);

#endif
