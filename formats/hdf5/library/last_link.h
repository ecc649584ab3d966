/* HDF5 opens the target of a link to another file whenever it follows that, even just to look. For
 * a virtual dataset it then decodes all the mappings. So such a link is followed here instead. */
#ifndef FORMATS_HDF5_LAST_LINK_H
#define FORMATS_HDF5_LAST_LINK_H

#include "formats/hdf5/library/library.h"

#include <limits.h>

typedef struct {
    hid_t location; /* the caller releases it */
    char path[PATH_MAX];
} H5Place;

/* Another way to the same object, past the soft and external links that the path ends in. It stops
 * at one that cannot be followed. The callback in `access`, if there is one, hears of each external
 * link that is passed, with only the first name and the third. */
H5Place h5_pass_last_links(hid_t location, const char *path, hid_t access);

#endif
