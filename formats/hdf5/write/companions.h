/* The bounds, grids and other companions of a netCDF output, or of the outline of a part. */
#ifndef FORMATS_HDF5_WRITE_COMPANIONS_H
#define FORMATS_HDF5_WRITE_COMPANIONS_H

#include "formats/hdf5/write/output_file.h"

/* Once the dataset has its dimensions and attributes: cf_finish_description.
 * Does nothing for plain HDF5. */
bool h5_write_companions(const H5Output *output, const OutputOptions *options, const Result *result,
                         Error *error);

/* Before the old datasets are removed: removes their orphans, as file_plan.h has it. */
bool h5_remove_orphans(const H5Output *output, Error *error);

/* Likewise: removes the scalar coordinates, copied along by earlier jobs, that have the name of one
 * of the results' dimensions. */
bool h5_free_dimension_names(const H5Output *output, Error *error);

#endif
