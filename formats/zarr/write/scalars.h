/* A scalar coordinate that gpuproc has copied gives way to a later dimension of its name. */
#ifndef FORMATS_ZARR_WRITE_SCALARS_H
#define FORMATS_ZARR_WRITE_SCALARS_H

#include "formats/zarr/write/store.h"

/* Drops those of the old store that the plan's dimensions need the names of, with their bounds. */
bool zarr_free_dimension_names(OutputStore *store, Error *error);

#endif
