/* The CF attributes that say what a dataset's stored values mean. */
#ifndef FORMATS_HDF5_CONVENTIONS_H
#define FORMATS_HDF5_CONVENTIONS_H

#include "formats/hdf5/library.h"
#include "formats/source.h"

/* Sets the source's packing, and gives its type the signedness that _Unsigned asks for. Fails with
 * ERROR_DATA for an attribute that cannot be understood. */
bool h5_apply_conventions(hid_t dataset, Source *source, Error *error);

#endif
