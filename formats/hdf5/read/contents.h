/* The datasets that a user can reach under a group, through links of every kind. */
#ifndef FORMATS_HDF5_CONTENTS_H
#define FORMATS_HDF5_CONTENTS_H

#include "formats/dataset/contents.h"
#include "formats/hdf5/library/library.h"

/* Lists each dataset once. `prefix` is the path of `object`, which may be a dataset itself.
 * Whatever the result, call contents_free. */
bool h5_list_contents(hid_t object, const char *prefix, Contents *contents);

#endif
