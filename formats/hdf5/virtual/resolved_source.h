/* Reads a virtual dataset from its sources, as they would be read by themselves. */
#ifndef FORMATS_HDF5_RESOLVED_SOURCE_H
#define FORMATS_HDF5_RESOLVED_SOURCE_H

#include "formats/hdf5/virtual/resolution.h"
#include "formats/source.h"

/* For the dataset that `layout` describes, in the file `input`, which this shares. Takes the
 * resolution over and leaves it empty, whatever the result, and may take the layout's shortfalls.
 * Call it with the lock held. */
Source *resolved_source_open(Source *layout, Resolution *resolution, Input *input, Error *error);

#endif
