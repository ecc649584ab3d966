/* The files that a shell-style pattern matches. */
#ifndef FORMATS_PATTERN_H
#define FORMATS_PATTERN_H

#include "core/error.h"
#include "core/string_list.h"

/* Stands for the number of a shard in the name of an output. */
#define SHARD_MARK "{shard}"

/* Also true if that cannot be told, which listing then explains. */
bool pattern_matches_any(const char *pattern);

/* Adds their paths in natural order, 2 before 10, but not that of the file `excluded`, which may be
 * NULL, or if that has SHARD_MARK, of any part with such a name. Fails if a folder on the way
 * cannot be read. */
bool pattern_list(const char *pattern, const char *excluded, StringList *paths, Error *error);

#endif
