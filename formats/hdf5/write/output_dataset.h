/* Creates the dataset of an output. */
#ifndef FORMATS_HDF5_OUTPUT_DATASET_H
#define FORMATS_HDF5_OUTPUT_DATASET_H

#include "formats/hdf5/write/output_file.h"

typedef struct {
    hid_t type, creation; /* borrowed */
    Shape shape;
    uint32_t growing; /* a bit for each axis that can grow, if there are chunks */
    int64_t cache_bytes;
} NewDataset;

/* New creation properties with these chunks and filters. */
hid_t h5_creation_with(const Storage *storage, DType dtype);

/* Makes a netCDF variable of that type read as missing wherever another program skips records. It
 * gets `fill`, which must be its _FillValue, or for NULL netCDF's default; but bytes have no value
 * to spare for that. */
void h5_set_fill(hid_t creation, DType dtype, const Number *fill);

/* Sets output->dataset, at output->path. Its chunks may be larger than its shape. */
bool h5_create_dataset(H5Output *output, const NewDataset *wanted, Error *error);

/* A bit for each axis whose dimension can grow in its input. */
uint32_t unlimited_axes(const Axes *axes);

#endif
