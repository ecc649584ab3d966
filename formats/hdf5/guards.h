/* Refusals of datasets that HDF5 would read without complaint, but as the wrong numbers. */
#ifndef FORMATS_HDF5_GUARDS_H
#define FORMATS_HDF5_GUARDS_H

#include "formats/hdf5/library.h"

/* Fails with ERROR_NOT_FOUND if a virtual dataset has a source that cannot be opened: HDF5 would
 * give fill values in its place. */
bool h5_check_virtual_sources(hid_t dataset, const char *label, Error *error);

/* Fails if a file that holds some of the dataset's `bytes` is missing, or is too short: HDF5 would
 * give zeros for the rest. */
bool h5_check_external_storage(hid_t dataset, int64_t bytes, const char *label, Error *error);

#endif
