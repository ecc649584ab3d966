/* Warns of what a netCDF output cannot keep of where and when its values lie. */
#ifndef FORMATS_HDF5_OUTPUT_LOSSES_H
#define FORMATS_HDF5_OUTPUT_LOSSES_H

#include "formats/hdf5/write/output_file.h"

/* Once the dimensions and attributes are written. The losses are the coordinates in `kept`, the
 * inputs' grids, and those that a part has recorded. The outline of a part records them for its
 * merge, which may be to netCDF. Other HDF5 output promises none of this. */
bool h5_report_losses(const H5Output *output, const OutputOptions *options, const Result *result,
                      Error *error);

#endif
