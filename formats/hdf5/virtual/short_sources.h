/* Finds the sources that end before a virtual dataset does, at any depth. Such a source could
 * still grow, or its unlimited mapping is shorter than another. */
#ifndef FORMATS_HDF5_SHORT_SOURCES_H
#define FORMATS_HDF5_SHORT_SOURCES_H

#include "formats/hdf5/library/library.h"
#include "formats/metadata/shortfall.h"

/* Adds to `found`, which is to be freed either way. The dataset may be an outline.
 * Passes over mappings that make no sense, but fails at a source that will not open: with
 * ERROR_NOT_FOUND if it is missing. `by_library` says that HDF5 is to read the dataset. */
bool h5_find_short_sources(hid_t dataset, const char *label, bool by_library, Shortfalls *found,
                           Error *error);

#endif
