/* The variables that a name with * or ? matches, as the shell would match files. */
#ifndef FORMATS_DATASET_VARIABLE_PATTERN_H
#define FORMATS_DATASET_VARIABLE_PATTERN_H

#include "formats/dataset/dataset.h"
#include "formats/names/array_name.h"

bool variable_pattern_has_wildcard(const char *path);

/* Whether the pattern would match an array at that path from the root, or a group above it, other
 * than by being its very name. */
bool variable_pattern_covers(const char *pattern, const char *path);

/* Adds the paths that name->dataset matches in the file name->path, in natural order. Adds none if
 * something has that very name. A match may be a group, or a link that leads nowhere; such a link
 * on the way to the matches is an error. Shares `input` as dataset_open does. */
bool variable_pattern_list(const DatasetFormat *format, const ArrayName *name, Input *input,
                           StringList *paths, Error *error);

#endif
