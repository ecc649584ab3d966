/* What follows from a virtual dataset's mappings, once all are known. */
#ifndef FORMATS_HDF5_ARRANGEMENT_H
#define FORMATS_HDF5_ARRANGEMENT_H

#include "formats/hdf5/virtual/resolution.h"

/* Sets its `chunks`, `batch_rows` and `is_covered`, and what its sources say of their use.
 * `are_apart` is whether no two mappings overlap. False if memory ran out. */
bool arrange_mappings(Resolution *all, ResolvedDataset *own, bool are_apart);

#endif
