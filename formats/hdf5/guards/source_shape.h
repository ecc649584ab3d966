/* HDF5 trusts a virtual dataset's source to have the shape that its mapping expects. If it has not,
 * HDF5 may fold its rows anew, crash, or read on into whatever follows it in the file. */
#ifndef FORMATS_HDF5_SOURCE_SHAPE_H
#define FORMATS_HDF5_SOURCE_SHAPE_H

#include "formats/hdf5/virtual/mappings.h"

/* Sets `readable` in a mapping that has its selections, if that could happen. False only if memory
 * runs out. */
bool h5_note_source_shape(Mapping *mapping, hid_t source, Error *error);

#endif
