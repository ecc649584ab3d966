/* The attributes of an output: those of its input that are still true, its history, and --attr. */
#ifndef FORMATS_HDF5_OUTPUT_ATTRIBUTES_H
#define FORMATS_HDF5_OUTPUT_ATTRIBUTES_H

#include "formats/hdf5/write/output_file.h"

bool h5_write_attributes(const H5Output *output, const OutputOptions *options, const Result *result,
                         Error *error);

/* The dataset's _FillValue in that type. False if it has none, or none that the type can hold. */
bool h5_read_fill_value(hid_t dataset, DType dtype, Number *fill);

/* For a copy of the coordinates in `original`, which belong to an input with that metadata. */
bool h5_inherit_scale_attributes(const H5Output *output, hid_t original, hid_t scale,
                                 const Metadata *metadata);

#endif
