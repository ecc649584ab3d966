/* Takes the dataset that an output replaces out of its file, leaving no reference to it behind. */
#ifndef FORMATS_HDF5_REPLACEMENT_H
#define FORMATS_HDF5_REPLACEMENT_H

#include "formats/hdf5/output_file.h"
#include "formats/hdf5/scale_users.h"

/* Also removes the scales that only it used. If it is itself a scale, lists its users in `heirs`,
 * and fails with ERROR_CANNOT_CREATE unless a dataset of `shape` can take its place for them. */
bool h5_remove_old_dataset(const H5Output *output, const Shape *shape, ScaleUsers *heirs,
                           Error *error);

#endif
