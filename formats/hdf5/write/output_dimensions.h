/* Gives the axes of an output their names and coordinates. */
#ifndef FORMATS_HDF5_OUTPUT_DIMENSIONS_H
#define FORMATS_HDF5_OUTPUT_DIMENSIONS_H

#include "formats/hdf5/write/replacement.h"
#include "formats/metadata/axes.h"

/* Once the dataset has its whole shape. A scale that the file has already is shared if it is the
 * same, and otherwise the new one gets a number, as in time_2. The dataset becomes a scale itself
 * if it has the name of its one axis, or if the estate has heirs to attach it to.
 * Leaves in output->kept the losses that came about. */
bool h5_write_dimensions(const H5Output *output, const Axes *axes, Estate *estate, Error *error);

/* For one axis, and without coordinates. */
bool h5_give_bare_dimension(const H5Output *output, int axis, const char *label);

#endif
