/* Reads a box of a view straight from the source behind it, into memory of any layout. */
#ifndef FORMATS_VIEWS_MAPPED_READ_H
#define FORMATS_VIEWS_MAPPED_READ_H

#include "core/index_map.h"
#include "formats/source.h"

/* Where the elements of a box go. */
typedef struct {
    char *first;
    int64_t stride[MAX_RANK]; /* in elements */
} Destination;

Destination dense_destination(void *data, const Shape *size);

/* `map` leads to the source's stored axes. Threads may call it at once, as for source_read. A
 * stream's map must rise. */
bool mapped_read(Source *source, const IndexMap *map, const Box *box, const Destination *to,
                 Error *error);

/* As source_get_coded, for a box of the view. */
int64_t mapped_get_coded(Source *source, const IndexMap *map, const Box *box, uint8_t *buffer,
                         int64_t capacity);

/* The most that mapped_read allocates on one thread. */
int64_t mapped_read_bytes(const Source *source);

#endif
