/* An array that one pass writes and later ones read: in memory, or in a nameless file. */
#ifndef FORMATS_SCRATCH_ARRAY_H
#define FORMATS_SCRATCH_ARRAY_H

#include "formats/source.h"

/* It starts as zeros. */
Source *scratch_array_open(const Shape *shape, int element_size, bool in_memory, Error *error);

/* Threads may call it at once, for boxes that do not overlap. */
bool scratch_array_write(Source *source, const Box *box, const void *data, Error *error);

/* Its elements in C order, or NULL if they are in a file. */
const void *scratch_array_memory(const Source *source);

#endif
