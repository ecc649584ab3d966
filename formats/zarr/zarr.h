/* Zarr 2 and 3 in a folder: the format's rows in the tables. */
#ifndef FORMATS_ZARR_ZARR_H
#define FORMATS_ZARR_ZARR_H

#include "formats/dataset/dataset.h"
#include "formats/names/output_name.h"

extern const DatasetFormat ZARR_FORMAT;

/* As sinks_open, output_is_current and output_check_skipped. */
bool zarr_create(NewSink *wanted, int count, Error *error);
bool zarr_is_current(const OutputName *name);
bool zarr_check_skipped(const OutputName *name, const ArrayName *pattern, Error *error);

#endif
