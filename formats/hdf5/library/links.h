/* Finds out why a link could not be followed, which HDF5 does not say. */
#ifndef FORMATS_HDF5_LINKS_H
#define FORMATS_HDF5_LINKS_H

#include "formats/hdf5/library/library.h"

/* If the way to `path` takes a link to another file, sets an error for `label` that says what is
 * wrong there, and returns true. A target that is missing is ERROR_NOT_FOUND. */
bool h5_explain_crossing(hid_t location, const char *path, const char *label, Error *error);

/* For a link that will not open: whether its target is missing, and not just unreadable. */
bool h5_link_is_dangling(hid_t location, const char *path);

#endif
