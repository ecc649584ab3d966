/* Zarr 2 and 3 in a folder: the format's rows in the tables. */
#ifndef FORMATS_ZARR_ZARR_H
#define FORMATS_ZARR_ZARR_H

#include "formats/dataset/dataset.h"

extern const DatasetFormat ZARR_FORMAT;

#endif
