/* Works out the items with which the array in an MRC or FITS file can be read as raw data. */
#ifndef FORMATS_FLAT_RAW_ITEMS_H
#define FORMATS_FLAT_RAW_ITEMS_H

#include "core/text.h"
#include "formats/files/input.h"

/* Adds a text such as "dtype=float32,shape=4x4,skip=1024", or nothing if there are no such items.
 * `head` holds the first `length` bytes of the input, which must be unread. */
void raw_items_add(Text *out, const Input *input, const char *head, int64_t length);

#endif
