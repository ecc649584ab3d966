/* The source for elements that lie one after another, in a file or a stream. */
#ifndef FORMATS_FLAT_FLAT_SOURCE_H
#define FORMATS_FLAT_FLAT_SOURCE_H

#include "formats/files/input.h"
#include "formats/source.h"

/* What bytes after the array mean: a wrong shape=, or just more of the file. */
typedef enum { SURPLUS_REFUSED, SURPLUS_IGNORED } Surplus;

/* Reads an array described by `layout` from `skip` bytes past the position of `input`, which the
 * source owns on success. Works an unknown extent out from a file's size. */
Source *flat_source_open(const Source *layout, Input *input, int64_t skip, Surplus surplus,
                         Error *error);

/* The same for an array among others. Takes `input` over whatever the result, and fails if it is
 * NULL. */
Source *flat_source_take(const Source *layout, Input *input, int64_t skip, Error *error);

#endif
