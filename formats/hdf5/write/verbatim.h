/* Writes the copy of a variable that holds no numbers; see formats/dataset/verbatim.h. */
#ifndef FORMATS_HDF5_WRITE_VERBATIM_H
#define FORMATS_HDF5_WRITE_VERBATIM_H

#include "formats/hdf5/write/output_file.h"

/* Creates the dataset with its values. `growing` has a bit for each axis that can grow. */
bool h5_create_verbatim(H5Output *output, const Result *result, uint32_t growing, Error *error);

#endif
